/* The inverse permittivity at a node on a curved interface, as a symmetric positive matrix between
 * the six edges that meet there. For each of the eight triplets of edges, with normal n,
 *
 *     Gamma = (I - n n') + diag(mean of 1/eps along the edge) n n'
 *     Pi    = diag(mean of eps over its dual face) (I - n n') + n n'
 *     M     = the symmetric part of Gamma / Pi, with its eigenvalues kept in range. */
#ifndef FDTD_PHYSICS_TRIPLETS_H
#define FDTD_PHYSICS_TRIPLETS_H

#include "fdtd/core.h"

/* Side 0 is the edge that leaves the node, side 1 the one that arrives. An edge gets half of its
 * diagonal from each of its nodes. */
typedef struct {
    float diagonal[3][2];
    float cross[3][2][2]; /* [c][side of c][side of c + 1] */
} NodeTensor;

CELL_FN void matrix_invert(double m[3][3], double inverse[3][3])
{
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            const int r1 = (r + 1) % 3, r2 = (r + 2) % 3, c1 = (c + 1) % 3, c2 = (c + 2) % 3;
            inverse[c][r] = m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1];
        }
    const double determinant =
        m[0][0] * inverse[0][0] + m[0][1] * inverse[1][0] + m[0][2] * inverse[2][0];
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            inverse[r][c] /= determinant;
}

/* Jacobi's method: leaves the eigenvalues on the diagonal of m, and the vectors in columns. */
SETUP_FN void matrix_diagonalise(double m[3][3], double vectors[3][3])
{
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            vectors[r][c] = r == c;
    for (int turn = 0; turn < 15; turn++) {
        const int p = turn % 3, q = (p + 1) % 3, r = (p + 2) % 3;
        if (fabs(m[p][q]) < 1e-13 * (fabs(m[p][p]) + fabs(m[q][q])))
            continue;
        const double theta = (m[q][q] - m[p][p]) / (2 * m[p][q]);
        const double t = (theta < 0 ? -1 : 1) / (fabs(theta) + sqrt(theta * theta + 1));
        const double c = 1 / sqrt(t * t + 1), s = t * c, rp = m[r][p], rq = m[r][q];
        m[p][p] -= t * m[p][q];
        m[q][q] += t * m[p][q];
        m[p][q] = m[q][p] = 0;
        m[r][p] = m[p][r] = c * rp - s * rq;
        m[r][q] = m[q][r] = s * rp + c * rq;
        for (int k = 0; k < 3; k++) {
            const double kp = vectors[k][p], kq = vectors[k][q];
            vectors[k][p] = c * kp - s * kq;
            vectors[k][q] = s * kp + c * kq;
        }
    }
}

CELL_FN void triplet_matrix(const double n[3], const double line[3], const double face[3],
                            double m[3][3])
{
    double gamma[3][3], pi[3][3], inverse[3][3];
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            const double normal = n[r] * n[c], tangent = (r == c) - normal;
            gamma[r][c] = tangent + line[r] * normal;
            pi[r][c] = face[r] * tangent + normal;
        }
    matrix_invert(pi, inverse);
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            m[r][c] = 0;
            for (int k = 0; k < 3; k++)
                m[r][c] += (gamma[r][k] * inverse[k][c] + gamma[c][k] * inverse[k][r]) / 2;
        }
}

/* line and face are indexed [component][side]. The eigenvalues stay above `least`, which keeps the
 * energy positive, and below `most`, which keeps the time step stable. */
SETUP_FN void node_tensor(const double normal[3], double line[3][2], double face[3][2],
                          double least, double most, NodeTensor *tensor)
{
    double diagonal[3][2] = {{0}}, cross[3][2][2] = {{{0}}};
    for (int triplet = 0; triplet < 8; triplet++) {
        const int side[3] = {triplet & 1, triplet >> 1 & 1, triplet >> 2};
        const double lines[3] = {line[0][side[0]], line[1][side[1]], line[2][side[2]]};
        const double faces[3] = {face[0][side[0]], face[1][side[1]], face[2][side[2]]};
        double m[3][3], vectors[3][3];
        triplet_matrix(normal, lines, faces, m);
        matrix_diagonalise(m, vectors);
        for (int k = 0; k < 3; k++) {
            const double share = clamp(m[k][k], least, most) / 8;
            for (int c = 0; c < 3; c++) {
                const int p = (c + 1) % 3;
                diagonal[c][side[c]] += share * vectors[c][k] * vectors[c][k];
                cross[c][side[c]][side[p]] += share * vectors[c][k] * vectors[p][k];
            }
        }
    }
    for (int c = 0; c < 3; c++)
        for (int s = 0; s < 2; s++) {
            tensor->diagonal[c][s] = (float)diagonal[c][s];
            for (int t = 0; t < 2; t++)
                tensor->cross[c][s][t] =
                    fabs(cross[c][s][t]) < 1e-5 * least ? 0 : (float)cross[c][s][t];
        }
}

#endif
