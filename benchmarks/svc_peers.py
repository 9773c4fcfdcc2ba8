"""The SVMs that our learners are timed against, by their names in the tables."""

from sklearn.svm import SVC

try:
    from sklearnex.svm import SVC as IntelSVC
except ImportError:  # It exists only for x86-64.
    PEERS = {'`SVC`': SVC}
else:
    PEERS = {'scikit-learn-intelex': IntelSVC, '`SVC`': SVC}


def new_peers(**parameters):
    return {name: kind(**parameters) for name, kind in PEERS.items()}


def fastest(peers, times):
    """Return the name, the time and the model of the quickest peer."""
    return min(zip(peers, times, peers.values()), key=lambda peer: peer[1])
