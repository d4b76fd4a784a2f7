"""How unusual a count is."""

from math import lgamma, log


def surprise(hits: int, trials: int, share: float, likeness: float) -> float:
    """-ln of the chance of `hits` or more, and 0 if that is no more than the site's `share`.

    Honest businesses and users differ, so each has its own share, from a beta distribution that
    weighs as much as `likeness` trials. A binomial would list every large business.
    """
    if hits <= share * trials:
        return 0.0
    a, b = share * likeness, (1 - share) * likeness
    exactly = _log_beta(hits + a, trials - hits + b) - _log_beta(a, b)
    exactly -= log(trials + 1) + _log_beta(hits + 1, trials - hits + 1)
    term = tail = 1.0
    for count in range(hits, trials):
        term *= (trials - count) * (count + a) / ((count + 1) * (trials - count - 1 + b))
        tail += term
    return max(-exactly - log(tail), 0.0)


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
