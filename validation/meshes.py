"""Triangles, as [triangle][corner][axis], and the files that hold them."""

import itertools

import numpy as np


def ball(radius, halvings):
    """An octahedron whose triangles are each cut in four so many times, with a sphere's volume."""
    triangles = np.array(
        [np.diag(s)[:: np.prod(s)] for s in itertools.product((1, -1), repeat=3)], float
    )
    for _ in range(halvings):
        a, b, c = triangles.swapaxes(0, 1)
        ab, bc, ca = (
            (p + q) / np.linalg.norm(p + q, axis=1)[:, None] for p, q in ((a, b), (b, c), (c, a))
        )
        triangles = np.concatenate(
            [np.stack(t, 1) for t in ((a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca))]
        )
    return triangles * radius * (8 * np.pi / np.linalg.det(triangles).sum()) ** (1 / 3)


def brick(low, high):
    corners = np.array(list(itertools.product(*zip(low, high, strict=True))), float)
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return corners[[t for a, b, c, d in faces for t in ((a, b, c), (a, c, d))]]


def write_binary_stl(path, triangles):
    records = np.zeros(
        len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")]
    )
    records["corners"] = triangles
    path.write_bytes(bytes(80) + np.uint32(len(triangles)).tobytes() + records.tobytes())


def write_text_stl(path, triangles):
    facets = (
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"vertex {x} {y} {z}\n" for x, y, z in t)
        + "endloop\nendfacet\n"
        for t in triangles
    )
    path.write_text("solid part\n" + "".join(facets) + "endsolid part\n")


def write_obj(path, triangles):
    corners, numbers = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    path.write_text(
        "".join(f"v {x} {y} {z}\n" for x, y, z in corners)
        + "".join(f"f {a} {b} {c}\n" for a, b, c in numbers.reshape(-1, 3) + 1)
    )
