"""portable_wheel.py FOLDER [OPTION OF MAKE]...

Builds a wheel that holds the libraries that it needs, with their licences. It runs on Debian or
Ubuntu, whose packages have those texts, with auditwheel, patchelf and wheel in its Python.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# All that may be bundled. Those of the network come with Debian's HDF5, by way of libcurl.
LICENCES = {
    "permissive": """aec arpack assimp blas brotlicommon brotlidec com_err crypto curl draco ffi
        gssapi_krb5 hdf5_serial hdf5_serial_hl k5crypto krb5 krb5support lapack lapacke lber ldap
        minizip muparser nghttp2 openblas openblasp p11-kit psl pugixml sasl2 ssh2 ssl superlu sz
        tmglib yaml zstd""",
    "LGPL": "config gmp gnutls hogweed idn2 keyutils nettle quadmath rtmp ssh tasn1 unistring",
    "GCC Runtime Library Exception": "gfortran gomp",
}
PREFACE = """\
The libraries in fdtd_solver.libs are those of the packages below, changed only in their names and
search paths. Each is linked dynamically, and may be replaced by a build of your own. The texts of
their licences are beside this file, and `apt-get source SOURCE=VERSION` gives their sources.
A build for GPUs also holds NVIDIA's CUDA runtime, under the CUDA Toolkit's licence agreement.

"""


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def tool(*arguments: str | Path, **variables: str) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **variables}
    subprocess.run([sys.executable, "-m", *arguments], env=environment, check=True)


def licence_of(library: str) -> str:
    name = re.sub(r"^lib|(-r?[\d.]+)?\.so.*", "", library)
    for licence, names in LICENCES.items():
        if name in names.split():
            return licence
    raise SystemExit(
        f"{library} would be bundled. Read its licence and, unless that is the GPL, list it in "
        f"{__file__}."
    )


def add_licences(tree: Path) -> None:
    (information,) = tree.glob("*.dist-info")
    folder, lines = information / "licenses/bundled", []
    # The packages' own texts refer to these.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    for library in sorted(tree.glob("*.libs/*")):
        original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
        licence = licence_of(original)
        package = output("dpkg-query", "--search", f"*/{original}").split(":")[0]
        source = output("dpkg-query", "-Wf", "${source:Package}=${source:Version}\n", package)
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / package)
        lines.append(f"{library.name}: {package}, from {source.split()[0]}; {licence}\n")
    (folder / "README").write_text(PREFACE + "".join(lines))


def main(folder: Path, options: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        # An MPI works only with its own launcher and plug-ins, and so cannot be bundled.
        making = shlex.join([*options, "MPI="])
        tool("pip", "wheel", "-q", "--no-deps", "-w", work, ROOT, FDTD_MAKE_OPTIONS=making)
        tool("auditwheel", "repair", "-w", work / "repaired", *work.glob("*.whl"))
        tool("wheel", "unpack", "-d", work / "unpacked", *work.glob("repaired/*.whl"))
        (tree,) = work.glob("unpacked/*")
        add_licences(tree)
        tool("wheel", "pack", "-d", folder, tree)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
