"""Closed forms. Fields vary as exp(-i omega t)."""

import numpy as np
from scipy.constants import c as C0
from scipy.constants import epsilon_0, mu_0
from scipy.optimize import newton
from scipy.special import hankel1, spherical_jn, spherical_yn

ETA0 = mu_0 * C0


def medium(f, eps=1, mu=1, sigma=0):
    """The wave number and the impedance."""
    omega = 2 * np.pi * np.asarray(f)
    eps = eps + 1j * sigma / (omega * epsilon_0)
    return omega / C0 * np.sqrt(eps * mu), ETA0 * np.sqrt(mu / eps)


def dipole_field(f, offset, direction, **material):
    """E and H, as [frequency][component], of a current moment of 1 A m."""
    k, eta = (value[:, None] for value in medium(f, **material))
    r = np.linalg.norm(offset)
    n, p = np.asarray(offset) / r, np.asarray(direction) / np.linalg.norm(direction)
    green, x = np.exp(1j * k * r) / (4 * np.pi * r), 1 / (k * r)
    far, near = p - n * (n @ p), 3 * n * (n @ p) - p
    electric = 1j * k * eta * green * (far + near * (x**2 - 1j * x))
    return electric, 1j * k * green * (1 + 1j * x) * np.cross(n, p)


def line_field(f, distance):
    """E along a line current of 1 A."""
    k, eta = medium(f)
    return -k * eta / 4 * hankel1(0, k * distance)


def slab_transmission(f, layers):
    """Of E at normal incidence through (thickness, material) layers in vacuum, face to face."""
    e, h = np.ones_like(f, complex), np.ones_like(f, complex) / ETA0
    for thickness, material in reversed(layers):
        k, eta = medium(f, **material)
        cos, sin = np.cos(k * thickness), np.sin(k * thickness)
        e, h = cos * e - 1j * eta * sin * h, cos * h - 1j * sin * e / eta
    return 2 / (e + ETA0 * h)


def riccati(order, x, outgoing=False):
    """x times a spherical Bessel or Hankel function, and its derivative."""
    value, slope = (
        spherical_jn(order, x, d) + (1j * spherical_yn(order, x, d) if outgoing else 0)
        for d in (False, True)
    )
    return x * value, value + x * slope


def shell_factor(f, radius, **material):
    """By which a sphere around a dipole multiplies its field outside."""
    (k, eta), k0 = medium(f, **material), medium(f)[0]
    inner, inner_slope = riccati(1, k * radius)
    outer, outer_slope = riccati(1, k0 * radius, outgoing=True)
    return 1j * (k / k0) / (inner * outer_slope * ETA0 / eta - outer * inner_slope)


def sphere_mode(index, order, transverse_electric, guess):
    """The complex ka at which a Mie coefficient has a pole."""

    def denominator(x):
        (inner, inner_slope), (outer, outer_slope) = riccati(order, index * x), riccati(order, x, 1)
        factor = index if transverse_electric else 1 / index
        return inner * outer_slope - factor * outer * inner_slope

    return newton(denominator, complex(guess))
