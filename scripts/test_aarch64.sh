#!/bin/bash
# Cross-compiles the library for aarch64 and runs pytest on it under qemu-user. It needs Debian's
# qemu-user and gcc-aarch64-linux-gnu, and a `python` with Cython, SciPy and pip.
#
# Usage: test_aarch64.sh FOLDER PYTEST_ARGUMENT…
set -euo pipefail
out=$(realpath -m "$1") && shift
root=$out/root

unpack_debian_python() {
  mkdir -p "$out"/apt/{lists,archives}/partial "$root"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$out/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$out/apt"
    -o Debug::NoLocking=1 -o APT::Update::Post-Invoke::= -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends -y python3 libpython3-dev libstdc++6
  find "$out/apt/archives" -name '*.deb' -exec dpkg-deb --extract {} "$root" \;
  [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
}

[ -e "$root/usr/bin/python3" ] || unpack_debian_python
version=$(readlink "$root/usr/bin/python3" | tr -dc 0-9.)

[ -e "$out/wheels" ] || python -m pip install --quiet --no-compile --target "$out/wheels" \
  --only-binary :all: --python-version "$version" \
  --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 \
  huggingface_hub hypothesis onnx onnxruntime 'opencv-python-headless<5' pytest safetensors \
  PyYAML scikit-learn

CC=aarch64-linux-gnu-gcc LDSHARED='aarch64-linux-gnu-gcc -shared' SETUPTOOLS_EXT_SUFFIX=.so \
  CPPFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include" \
  python -W ignore setup.py --quiet egg_info --egg-base "$out" \
  build --build-base "$out/setuptools" --build-lib "$out/library"

# qemu 7 shows the host's /proc/cpuinfo, on which ONNX Runtime crashes. It prefers one under -L.
mkdir -p "$root/proc"
printf 'processor\t: %d\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd0b\n\n' \
  $(seq 0 $(($(nproc --all) - 1))) > "$root/proc/cpuinfo"

# -0 makes this file sys.executable, so that a test can start another Python.
cat > "$out/python" <<END
#!/bin/sh
export PYTHONHOME='$root/usr' PYTHONPATH='$out/library:$out/wheels'
exec qemu-aarch64 -cpu cortex-a76 -L '$root' -0 '$out/python' '$root/usr/bin/python3' -P "\$@"
END
chmod +x "$out/python"
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec "$out/python" -m pytest "$@"
