"""Builds the wheel (PEP 517): CMake's programs, the libraries that they link, and the package around them.

`--config-settings build-dir=FOLDER` names a CMake build folder to use, so that nothing in it is compiled again."""

import re
import shutil
import subprocess
import sysconfig
import tempfile
import tomllib
from pathlib import Path

from wheel.wheelfile import WheelFile

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"project\(calve VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"calve-{VERSION}"
TAG = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())

# Every Linux system has these, and a process can have only one of each.
OF_THE_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so|ld-linux")
# The others get names of their own, so that no other package's copy is taken for ours, nor ours for theirs. SQLite
# keeps its name: two copies in one process would undo each other's locks on the catalog. So does libedit, which
# only the command loads.
KEEPS_ITS_NAME = re.compile(r"lib(sqlite3|edit)\.so")
# Of those that are loaded on first use. docs/install.md says why the rest are left to the system.
LOADED_LATER = ["libgeos_c.so.1", "libedit.so.2"]
HEADER_ONLY = [Path("/usr/include/fast_float/fast_float.h")]
NO_NOTICE = "the system that built this has no licence text for it; add one before you pass this wheel on"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_in(build: Path) -> None:
    try:
        if not (build / "build.ninja").exists():
            subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "-DCALVE_WERROR=OFF"], check=True)
        subprocess.run(["cmake", "--build", build, "--target", "calve", "calve_shared", "calve_manual"], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"{error}\nBuilding Calve needs the packages of `scripts/install-packages build`.") from None


def find_library(name: str) -> Path:
    return Path(run("cc", f"-print-file-name={name}").strip())


def carry_libraries(programs: list[Path], folder: Path) -> list[Path]:
    """Gives the system's files that it has copied."""
    later = {name: find_library(name) for name in LOADED_LATER}
    found = re.findall(r"(\S+) => (/.*) \(0x", run("ldd", *programs, *later.values()))
    needed = later | {name: Path(path) for name, path in found if not OF_THE_SYSTEM.match(name)}
    names = {name: name if KEEPS_ITS_NAME.match(name) else "calve-" + name for name in needed}
    copies = [Path(shutil.copyfile(path, folder / names[name])) for name, path in needed.items()]
    for path in programs + copies:
        for name in run("patchelf", "--print-needed", path).split():
            if names.get(name, name) != name:
                run("patchelf", "--replace-needed", name, names[name], path)
        if path in copies:
            run("patchelf", "--set-soname", path.name, path)
        run("patchelf", "--set-rpath", "$ORIGIN", path)
    return list(needed.values())


def notices_of(file: Path) -> tuple[str, list[Path]]:
    """The system's package that a file came in, with its version, and that package's licence texts."""
    try:
        if shutil.which("dpkg-query"):
            file = file.resolve()  # and dpkg may know /usr/lib as /lib
            owner = run("dpkg-query", "--search", f"*/{file.parent.name}/{file.name}").partition(": ")[0]
            package, version = run("dpkg-query", "--show", "--showformat=${Package} ${Version}", owner).split()
            notice = Path("/usr/share/doc", package, "copyright")
            cited = set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text(errors="replace")))
            return f"{package}-{version}", [notice, *filter(Path.is_file, map(Path, sorted(cited)))]
        package = run("rpm", "--query", "--file", file).split()[0]
        return package, list(filter(Path.is_file, map(Path, run("rpm", "--query", "--licensefiles", package).split())))
    except (OSError, subprocess.CalledProcessError):
        return "", []


def carry_notices(files: list[Path], folder: Path) -> None:
    place(ROOT / "LICENSE", folder / "LICENSE")
    lines = [f"libduckdb.so: {place(ROOT / 'licenses/duckdb.txt', folder / 'duckdb.txt').name}"]
    for file in files:
        package, notices = notices_of(file)
        folder_name = re.sub(r"[^\w.+-]", "_", package)
        for notice in notices:
            place(notice, folder / folder_name / notice.name)
        lines.append(f"{file.name}: {folder_name if notices else NO_NOTICE}")
    (folder / "BUNDLED").write_text("".join(line + "\n" for line in lines))


def place(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def metadata(licences: Path | None = None) -> str:
    fields = {"Metadata-Version": "2.4", "Name": "calve", "Version": VERSION, "Summary": PROJECT["description"]}
    fields["Requires-Python"] = PROJECT["requires-python"]
    if licences:
        fields["License"] = f"{PROJECT['license']}; the libraries that licenses/BUNDLED lists have their own"
    else:
        fields["License-Expression"] = PROJECT["license"]
    files = sorted(path.relative_to(licences) for path in licences.rglob("*") if path.is_file()) if licences else []
    return "".join(f"{key}: {value}\n" for key, value in [*fields.items(), *(("License-File", f) for f in files)])


def lay_out(build: Path, stage: Path) -> None:
    native, data, info = stage / "calve/_native", stage / f"{NAME}.data", stage / f"{NAME}.dist-info"
    shutil.copytree(ROOT / "python/calve", stage / "calve", ignore=shutil.ignore_patterns("__pycache__"))
    programs = [place(build / name, native / name) for name in ("calve", "libcalve.so")]
    run("strip", *programs)
    carry_notices(carry_libraries(programs, native) + HEADER_ONLY, info / "licenses")
    place(build / "calve.h", native / "calve.h")
    duckdb = build / "libduckdb.so"
    place(duckdb if duckdb.exists() else find_library(duckdb.name), native / duckdb.name)
    place(ROOT / "python/calve/__main__.py", data / "scripts/calve").chmod(0o755)
    place(build / "manual/calve.1", data / "data/share/man/man1/calve.1")
    (info / "METADATA").write_text(metadata(info / "licenses"))
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: calve\nRoot-Is-Purelib: false\nTag: {TAG}\n")


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    name = f"{NAME}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        build = Path((config_settings or {}).get("build-dir") or Path(scratch, "build")).resolve()
        compile_in(build)
        lay_out(build, Path(scratch, "wheel"))
        with WheelFile(Path(wheel_directory, name), "w") as wheel:
            wheel.write_files(str(Path(scratch, "wheel")))
    return name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    target = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    described = f"--add-virtual-file={NAME}/PKG-INFO:{metadata()}"
    run("git", "-C", ROOT, "archive", f"--prefix={NAME}/", described, f"--output={target}", "HEAD")
    return target.name
