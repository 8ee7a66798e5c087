"""A Python with none of the libraries, and a folder from which real pip can get them with no network."""

import importlib.metadata
import sys
import zipfile

DISTRIBUTIONS = ["charset-normalizer", "jinja2", "markupsafe", "python-frontmatter", "pyyaml"]
DISTRIBUTIONS += ["rich", "markdown-it-py", "mdurl", "pygments"]


def pack_wheels(folder):
    """Zips up again what is installed here."""
    for found in map(importlib.metadata.distribution, DISTRIBUTIONS):
        tag = found.read_text("WHEEL").partition("Tag: ")[2].split()[0]
        name = found.metadata["Name"].replace("-", "_")
        with zipfile.ZipFile(folder / f"{name}-{found.version}-{tag}.whl", "w") as wheel:
            for path in found.files:
                if path.suffix != ".pyc" and ".." not in path.parts:
                    wheel.write(path.locate(), path.as_posix())
    return folder


def bare_python(world):
    world.spawn(sys.executable, "-m", "venv", "--without-pip", str(world.root / "bare"))
    return str(world.root / "bare" / "bin" / "python")


def offline_pip(wheels):
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_NO_COMPILE": "0"}  # sic: 0 skips compiling
