"""Finds the resonances in a signal, by the matrix pencil method."""

import numpy as np
from scipy.linalg import hankel
from scipy.signal import fftconvolve, firwin


def resonances(t, signal, low, high, floor=1e-4):
    """Complex frequencies between low and high, strongest first, of those above floor of it."""
    dt, centre, width = t[1] - t[0], (low + high) / 2, high - low
    taps = firwin(len(t) // 3 | 1, width, window=("kaiser", 14), fs=1 / dt)
    stride = max(1, len(t) // 300)
    x = fftconvolve(signal * np.exp(2j * np.pi * centre * t), taps, "valid")[::stride]
    u, s, _ = np.linalg.svd(hankel(x[: len(x) // 2], x[len(x) // 2 - 1 :]), full_matrices=False)
    u = u[:, s > 1e-7 * s[0]]
    poles = np.linalg.eigvals(np.linalg.pinv(u[:-1]) @ u[1:])
    powers = poles ** np.arange(len(x))[:, None]
    norms = np.linalg.norm(powers, axis=0)
    strength = abs(np.linalg.lstsq(powers / norms, x, rcond=None)[0])
    f = centre + 1j * np.log(poles) / (2 * np.pi * dt * stride)
    order = [n for n in np.argsort(-strength) if low < f[n].real < high]
    return f[[n for n in order if strength[n] > floor * strength[order[0]]]]
