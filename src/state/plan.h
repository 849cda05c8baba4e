/* All that follows from a scene without a device. simulation/plan.c makes it, with the help of each
 * source's and monitor's type, and nothing changes it after that. */
#ifndef FDTD_STATE_PLAN_H
#define FDTD_STATE_PLAN_H

#include "mesher/mesher.h"
#include "modes/modes.h"
#include "scene/symmetry.h"

/* H at a whole step is interpolated from this many half steps on either side, so a run takes this
 * many steps more than it reports. */
enum { EXTRA_STEPS = 3 };

/* A sine's phasor is taken from this many of the latest periods, or more. It takes longer to keep
 * the sine itself out of a faint harmonic. */
CELL_FN int steady_periods(const Scene *scene)
{
    return scene_frequencies(scene) > 1 ? 24 : 6;
}

/* How the sources are timed and filtered. Filters act on waves alone, and those of zero width are
 * left out. Frequencies are in hertz. */
typedef struct {
    double lead;      /* every source is this much later than its waveform, so that all fits */
    double precursor; /* the most by which the filters make a wave early, or late */
    double centre,
        gap;     /* a Gaussian filter, which has fallen to nothing at this gap from its centre */
    bool frozen; /* a plane wave has at every frequency the pattern that is right at the centre */
    double edge[2], softness[2]; /* the middles of a rising and a falling edge, and their widths */
    double quadrature; /* the width in which a phase fades out at zero frequency; zero if none */
    double top;        /* above this the fields hold nothing; it may be infinite */
    double quiet_time; /* about when the last source has ended, or is steady */
    double bloch[3];   /* radians a metre, on the grid's axes */
} Launch;

/* A source of the scene, or a port that is driven. */
typedef struct {
    Source source;
    int port;           /* the one that it drives, or -1 */
    int axis, material; /* a wave enters through a face of this axis, in this material */
    ModePlane mode;     /* that it launches */
    double peak;        /* about the largest field that an amplitude of 1 makes, in V/m */
    double faintest;    /* a field of less than this is only the error of its launch */
    double bytes;       /* about what it takes on the device */
} SourcePlan;

/* A monitor of the scene, or one that the ports need. */
typedef struct {
    Monitor monitor; /* with its box, and the name that it has in its round */
    int number;      /* among those of its round that share a recorder */
    int port;        /* whose waves it measures, or -1 */
    ModePlane mode;  /* that it measures */
    CellRange cells; /* whose stored samples it records, for a gradient */
} MonitorPlan;

typedef struct {
    int port, sign; /* that a port goes to, and that its waves take */
} PortImage;

/* A symmetry of the scene and its grid, and where it takes each port and each of the scene's
 * monitors. With a port driven, the fields at any place are those at its image with the port's
 * image driven. */
typedef struct {
    Symmetry symmetry;
    PortImage *ports;
    int *monitors;
} Image;

/* The driving of one port. It is stepped in a round of its own, or is an image of one that is. */
typedef struct {
    int round;
    const Image *image; /* or null */
} Drive;

/* What one round of stepping drives and measures. Ports need a round for each that is driven, each
 * with monitors of its own. A slanted wave in a periodic cell needs one for each frequency, and
 * they share their monitors. Otherwise there is one round. */
typedef struct {
    const SourcePlan *sources; /* spectra are divided by the first's waveform */
    const MonitorPlan *monitors;
    int source_count, monitor_count;
    int port;           /* the one that is driven, or -1 */
    int drive;          /* its place among those that are */
    const Image *image; /* null, unless these monitors are read from another drive's round */
    int first_frequency, end_frequency;
    bool final; /* the last round of these monitors, and the one that is recorded in time */
    Launch launch;
} Excitation;

/* The part of the grid that is stepped, which is all of it unless mirrors give the rest
 * (simulation/fold.c). */
typedef struct {
    Placement placement; /* on that part; all but its lumped edges is borrowed from the whole */
    int copies;          /* of the part in the whole */
} Fold;

typedef struct FdtdPlan {
    /* The scene as it is solved: its conductors are what the grid can hold, and a slanted wave has
     * set its Bloch vector. All but its materials and objects is borrowed. */
    Scene scene;
    const Scene *stated; /* the one that it was made from */
    Margins margins;
    Grid grid;
    Reason finest[3]; /* what sets the smallest cell along x, y and z */
    Placement placement;
    Fold fold;

    Guides guides;
    ModePlane *port_modes; /* of each port */
    SourcePlan *sources;   /* of all rounds, as are the monitors */
    MonitorPlan *monitors;
    int source_count, monitor_count;
    /* One for each port that the scene drives and each whose echo must be measured, or else one. */
    Drive *drives;
    int drive_count;
    Image images[SYMMETRIES];
    const char **result_names;
    int result_count;

    double scale; /* volts per metre of a stored 1, which keeps every scene in range */
    /* If the band of a nonlinear scene goes past what its pulse covers: the pulse's strongest
     * frequency, by whose amplitude all spectra are divided. Otherwise zero. */
    double pump;
    Complex pump_spectrum; /* the pulse's Fourier integral there, in seconds */
    bool absorbs;          /* some material, conductor or circuit has loss */
    int rounds;
    bool by_frequency;   /* the rounds are */
    bool automatic;      /* a round stops when its monitors have converged */
    int64_t most_steps;  /* exactly this many, unless it is automatic */
    int64_t least_steps; /* the soonest that it can stop */
    int64_t quiet_step;  /* about when every source has ended, or is steady */
    int64_t window;      /* steps between looks at whether the monitors have converged */
    int64_t interval;    /* steps between looks at whether the fields grow; it divides the window */
    bool extrapolates;   /* its spectra are finished by tapers */
    bool watched;        /* some monitor has results in time */
    int64_t taper_frames; /* the longest taper */
    int64_t kept_frames;  /* how far back the DFTs can apply one */
    bool sums_readings;   /* a frame of the sketch is a sum over its steps: see reading_steps */
    bool lingers;         /* the ring-down is wanted in time, so a taper does not cut it short */
    Warnings warnings;
} Plan;

CELL_FN const Grid *plan_stepped(const Plan *plan)
{
    return &plan->fold.placement.geometry.grid;
}

#endif
