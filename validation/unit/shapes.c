/* What assembly asks of a shape, against closed forms. Cells are 1 m, from the origin, so the
 * grid's units are the config's. */
#include "geometry/geometry.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>

enum { POINTS = 2000 };

/* The signed distance from a point, which is given from (8, 8, 8). */
typedef double Distance(const double p[3]);

static double of_slabs(double x, double y, double z)
{
    const double outside = sqrt(pow(fmax(x, 0), 2) + pow(fmax(y, 0), 2) + pow(fmax(z, 0), 2));
    return outside > 0 ? outside : fmax(x, fmax(y, z));
}

static double to_sphere(const double p[3])
{
    return sqrt(dot(p, p)) - 4.3;
}

static double to_box(const double p[3])
{
    return of_slabs(fabs(p[0]) - 4.2, fabs(p[1]) - 2.6, fabs(p[2]) - 3.4);
}

/* The same box, turned by 30 degrees about z, which makes it a prism. */
static double to_turned_box(const double p[3])
{
    const double c = cos(PI / 6), s = sin(PI / 6);
    return to_box((double[]){c * p[0] + s * p[1], c * p[1] - s * p[0], p[2]});
}

enum { SIDES = 150 };

/* A regular polygon of radius 4.4, with a corner on the x axis. */
static double to_many_sided_prism(const double p[3])
{
    const double half = PI / SIDES, turned = remainder(atan2(p[1], p[0]) - half, 2 * half);
    const double out = hypot(p[0], p[1]) * cos(turned) - 4.4 * cos(half);
    const double past = hypot(p[0], p[1]) * fabs(sin(turned)) - 4.4 * sin(half);
    return of_slabs(past > 0 ? hypot(out, past) : out, fabs(p[2]) - 3.4, -INFINITY);
}

/* Along (1, 2, 2). */
static double to_cylinder(const double p[3])
{
    const double along = (p[0] + 2 * p[1] + 2 * p[2]) / 3;
    return of_slabs(sqrt(dot(p, p) - along * along) - 2.7, fabs(along) - 3.5, -INFINITY);
}

static void check_point(const Geometry *g, Distance *distance, const double from_centre[3],
                        int along)
{
    double point[3], index[3], normal[3];
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(&g->grid, u);
        point[a] = 8 + from_centre[u];
        index[a] = axis_locate(&g->grid.axis[a], point[a]);
    }
    const double exact = distance(from_centre);
    Nearby nearby;
    nearby_find(&nearby, g, index, g->reach);
    CHECK((nearby_material(&nearby, point) != MATERIAL_VACUUM) == (exact < 0));
    if (fabs(exact) < 1)
        CHECK_WITHIN(fabs(body_distance(g, g->bodies, point, 1, normal)) - fabs(exact), 1e-6);

    /* Along an axis, the matter of each stretch is right from end to end. */
    const int a = grid_axis(&g->grid, along);
    double gone = 0, length = 0;
    while ((gone += length) < 1 - 1e-9) {
        double from[3] = {point[0], point[1], point[2]},
               at[3] = {from_centre[0], from_centre[1], from_centre[2]};
        Matter matter;
        from[a] += gone;
        length = nearby_stretch(&nearby, from, a, point[a] + 1, &matter);
        CHECK(length > 0);
        for (int n = 0; n <= 10; n++) {
            at[along] = from_centre[along] + gone + length * n / 10;
            CHECK(distance(at) * (matter.material == MATERIAL_VACUUM ? 1 : -1) > -1e-6);
        }
    }
}

static void check_shape(const char *keys, Distance *distance)
{
    Fixture f = fixture_create(
        4,
        "band = { wavelengths = [20, 40]; }; boundaries = { all = 'pec'; };"
        "domain = { min = [0, 0, 0]; max = [16, 16, 16]; cell = 1; };"
        "materials = ({ name = 'glass'; eps = 2; }); objects = ({ material = 'glass'; %s });",
        keys);
    int inside = 0;
    for (int n = 0; n < POINTS; n++) {
        const double point[3] = {unit_random(-6, 6), unit_random(-6, 6), unit_random(-6, 6)};
        check_point(&f.plan->placement.geometry, distance, point, n % 3);
        inside += distance(point) < 0;
    }
    CHECK(inside > POINTS / 20);
    fixture_destroy(&f);
}

#define BOX "shape = 'box'; min = [3.8, 5.4, 4.6]; max = [12.2, 10.6, 11.4];"

UNIT_TEST(queries_of_a_sphere)
{
    check_shape("shape = 'sphere'; center = [8, 8, 8]; radius = 4.3;", to_sphere);
}

UNIT_TEST(queries_of_a_box)
{
    check_shape(BOX, to_box);
}

UNIT_TEST(queries_of_a_prism)
{
    check_shape(BOX "rotate = { axis = 'z'; degrees = 30; };", to_turned_box);
}

UNIT_TEST(queries_of_a_prism_with_many_sides)
{
    char keys[64 * SIDES] = "shape = 'prism'; center = [8, 8, 8]; height = 6.8; vertices = [";
    for (int n = 0; n < SIDES; n++)
        snprintf(keys + strlen(keys), sizeof keys - strlen(keys), "[%.10f, %.10f]%s",
                 4.4 * cos(2 * PI * n / SIDES), 4.4 * sin(2 * PI * n / SIDES),
                 n + 1 < SIDES ? ", " : "];");
    check_shape(keys, to_many_sided_prism);
}

UNIT_TEST(queries_of_a_slanted_cylinder)
{
    check_shape(
        "shape = 'cylinder'; center = [8, 8, 8]; radius = 2.7; height = 7; axis = [1, 2, 2];",
        to_cylinder);
}
