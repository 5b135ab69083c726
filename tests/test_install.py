"""Each way of installing, used from outside the checkout with an empty environment.

They reuse the objects in the build folder. With CALVE_FROM_SCRATCH=1, the git URL is compiled as a user's would be."""

import os
import re
import shlex
import socket
import subprocess
import sys

import pytest

from support.paths import BINARY, ROOT, is_sanitized

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("install"),
    pytest.mark.skipif(is_sanitized(), reason="a sanitized build is not installed"),
]

BUILD = BINARY.parent
ROWS = 20_000
LOAD = [
    "load",
    "../sales.csv",
    "--into",
    "sales",
    "--partition-by",
    "day(sold_at)",
    "--cluster-by",
    "store_id, product_id",
]
JOIN = "SELECT COUNT(*) FROM sales JOIN (SELECT DISTINCT store_id FROM sales) USING (store_id) WHERE store_id <= 10"
TRIANGLE = "sdo_geometry('POLYGON((0 0, 1 0, 1 1, 0 0))')"
PLANAR_RELATION = f"SELECT sdo_geom.relate({TRIANGLE}, 'determine', {TRIANGLE}, 0.005) FROM dual"


def run(*line, cwd=None, **environment):
    """With nothing in the environment but what is given."""
    return build(*line, cwd=cwd, env={"PATH": "/usr/bin:/bin"} | environment)


def build(*line, **options):
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sales():
    return run("awk", "-v", f"rows={ROWS}", "-f", ROOT / "examples/sales.awk")


@pytest.fixture
def joined(sales):
    return sum(int(line.split(",")[2]) <= 10 for line in sales.splitlines()[1:])


@pytest.fixture
def folder(tmp_path, sales):
    """To work in, with the sample beside it."""
    (tmp_path / "sales.csv").write_text(sales)
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged and then moved, as a distribution's package is."""
    top = tmp_path_factory.mktemp("install")
    build("make", "-C", ROOT, "install", "PREFIX=/opt/calve", f"DESTDIR={top}")
    return (top / "opt/calve").rename(top / "moved")


def check_command(calve, folder, joined):
    assert f"Loaded {ROWS:,} rows" in run(calve, *LOAD, cwd=folder)
    assert run(calve, "sql", JOIN, "--output", "csv", cwd=folder).split()[-1] == str(joined)


def test_make_install(prefix, folder, joined):
    check_command(prefix / "bin/calve", folder, joined)


@pytest.mark.parametrize(
    ("file", "package", "statement"),
    [
        ("libgeos_c.so.1", "libgeos-c1v5", PLANAR_RELATION),
        (
            "libproj.so.25",
            "libproj25",
            "SELECT sdo_geom.sdo_distance(sdo_geometry('POINT(0 0)', 4326), "
            "sdo_geometry('POINT(1 1)', 4326), 1) FROM dual",
        ),
        ("libpq.so.5", "libpq5", "CREATE SHARD a CONNECT TO 'postgresql://127.0.0.1:{port}/a'"),
        (
            "libcurl.so.4",
            "libcurl4",
            "CREATE TABLE t (n INT) ORGANIZATION EXTERNAL (LOCATION ('http://127.0.0.1:{port}/a.csv'));SELECT * FROM t",
        ),
    ],
)
def test_a_library_that_cannot_be_loaded_is_named_with_its_package(tmp_path, file, package, statement):
    (tmp_path / file).touch()
    with socket.create_server(("127.0.0.1", 0)) as unused:
        line = [BINARY, "sql", statement.format(port=unused.getsockname()[1])]
        done = subprocess.run(
            line,
            cwd=tmp_path,
            env={"LD_LIBRARY_PATH": str(tmp_path)},
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )
    assert done.returncode != 0
    assert f"install Debian's package {package}," in done.stderr


def test_no_global_name_lacks_the_prefix(prefix):
    declared = set(re.findall(r"\b(calve_\w+)\(", (prefix / "include/calve.h").read_text()))
    for flags, library in [("--dynamic", "libcalve.so"), ("--extern-only", "libcalve.a")]:
        names = run("nm", flags, "--defined-only", "--just-symbols", prefix / "lib" / library).split()
        assert set(names) == declared
    needed = run("nm", "--dynamic", "--undefined-only", "--just-symbols", prefix / "lib/libcalve.so")
    assert not re.findall(r"^(_?exit|printf|puts|stdout|stderr|signal|sigaction|setenv|chdir)@", needed, re.MULTILINE)


@pytest.mark.parametrize("static", [False, True])
def test_a_c_program_built_with_pkg_config(prefix, folder, joined, static):
    source = ROOT / "examples/c/sales.c"
    assert len(source.read_text().splitlines()) <= 30
    flags = run(
        "pkg-config", "--cflags", "--libs", *["--static"] * static, "calve", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig"
    )
    flags = flags.replace("-lcalve", "-l:libcalve.a") if static else flags
    run("cc", "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", source, *shlex.split(flags), cwd=folder)
    assert ("libcalve" in run("ldd", folder / "a.out")) != static
    assert run("./a.out", "../sales.csv", cwd=folder) == f"{ROWS} loaded, {joined} joined\n"


def test_programs_built_with_cmake(prefix, folder, joined):
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(calve 0.1 REQUIRED)\n"
        + "".join(
            f"add_executable({kind} {ROOT}/examples/c/sales.c)\ntarget_link_libraries({kind} calve::{kind})\n"
            for kind in ("calve", "static")
        )
    )
    run("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", cwd=folder)
    run("ninja", cwd=folder)
    assert run("./calve", "../sales.csv", cwd=folder) == f"{ROWS} loaded, {joined} joined\n"
    assert run("./static", "../sales.csv", cwd=folder) == f"0 loaded, {joined} joined\n"


def test_the_header_is_cpp_too(prefix):
    run("c++", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "-x", "c++", prefix / "include/calve.h")


def options_by_command():
    commands = re.findall(r"^  ([a-z]+) ", run(BINARY, "--help"), re.MULTILINE)
    assert "load" in commands
    return {name: set(re.findall(r"^  (--[\w-]+) ", run(BINARY, name, "--help"), re.MULTILINE)) for name in commands}


def test_the_man_page_has_every_option(prefix):
    shown = subprocess.run(
        ["man", "--warnings", prefix / "share/man/man1/calve.1"], capture_output=True, text=True, check=True
    )
    assert shown.stderr == ""
    for name, options in options_by_command().items():
        assert f"calve {name}" in shown.stdout
        assert options <= set(re.findall(r"--[\w-]+", shown.stdout))


COMPLETE = {
    "bash": lambda share, line: [
        "bash",
        "-c",
        f"source {share}/bash-completion/completions/calve.bash; COMP_WORDS=({line}); COMP_CWORD={line.count(' ')};"
        '_calve calve "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}"',
    ],
    "fish": lambda share, line: [
        "fish",
        "--no-config",
        "-c",
        f"source {share}/fish/vendor_completions.d/calve.fish; complete -C '{line}' | cut -f 1",
    ],
    # zsh completes only at a terminal. Each candidate is printed as it is offered.
    "zsh": lambda share, line: [
        "zsh",
        "-fc",
        f"""zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -D -u'
        zpty -w z 'compadd() {{ local -a m; builtin compadd -O m "$@"; print -l -- $m >>offered; }}'
        zpty -w z 'comppostfuncs=(exit)'
        zpty -w z $'{line}\\t'; while zpty -r z screen; do :; done; cat offered""",
    ],
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_completions(prefix, tmp_path, shell):
    def complete(line):
        (tmp_path / "offered").unlink(missing_ok=True)
        return set(
            run("timeout", "60", *COMPLETE[shell](prefix / "share", line), cwd=tmp_path, HOME=str(tmp_path)).split()
        )

    assert complete("calve ins") == {"inspect"}
    for name, options in options_by_command().items():
        assert complete(f"calve {name} --") - {"--help"} == options


def pip(*words):
    build(sys.executable, "-m", "pip", *words, "--disable-pip-version-check")


def check_package(source, settings, folder, joined):
    environment = folder.parent / "environment"
    build(sys.executable, "-m", "venv", "--without-pip", environment)
    pip("--python", environment / "bin/python", "install", source, *settings)
    check_command(environment / "bin/calve", folder, joined)
    program = f"""
import calve, re
db = calve.connect("other")
report = db.load("../sales.csv", into="sales", partition_by="day(sold_at)", cluster_by=["store_id", "product_id"])
print(report.rows_loaded, *db.sql({JOIN!r}).fetchone(), calve.__file__.startswith({str(environment)!r}))"""
    assert run(environment / "bin/python", "-c", program, cwd=folder) == f"{ROWS} {joined} True\n"
    return next(environment.glob("lib/*/site-packages/calve"))


def test_the_wheel(folder, joined):
    pip("wheel", ROOT, "--wheel-dir", folder.parent, f"--config-settings=build-dir={BUILD}")
    package = check_package(next(folder.parent.glob("calve-*.whl")), ["--no-index"], folder, joined)
    assert (package / "py.typed").exists()
    for name in ("calve", "libcalve.so", "libduckdb.so"):
        found = re.findall(r"(\S+) => (\S+)", run("ldd", package / "_native" / name))
        outside = {library.split(".")[0] for library, path in found if not path.startswith(str(package))}
        assert outside <= {"libc", "libm", "libdl", "libpthread", "librt", "libresolv", "libstdc++", "libgcc_s"}
    licences = next(package.parent.glob("calve-*.dist-info")) / "licenses"
    notices = dict(line.split(": ") for line in (licences / "BUNDLED").read_text().splitlines())
    carried = {path.name.removeprefix("calve-") for path in (package / "_native").glob("*.so*")} - {"libcalve.so"}
    assert {"libgeos_c.so.1", "libedit.so.2", "libzstd.so.1"} <= carried <= set(notices)
    assert all((licences / notice).exists() for notice in notices.values())
    assert (licences / notices["libgeos_c.so.1"] / "LGPL-2.1").exists()
    program = f"""
import calve
print(*calve.connect("other").sql({PLANAR_RELATION!r}).fetchone())
print(*sorted({{line.split()[-1].rpartition("/")[0] for line in open("/proc/self/maps") if "geos" in line}}))"""
    found = run(folder.parent / "environment/bin/python", "-c", program, cwd=folder)
    assert found == f"EQUAL\n{package}/_native\n"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_pip_install_from_a_git_url(folder, joined):
    settings = [] if os.environ.get("CALVE_FROM_SCRATCH") else [f"--config-settings=build-dir={BUILD}"]
    check_package(f"git+file://{ROOT}", settings, folder, joined)
