"""What `cmake --install` and the Debian package put in place."""

import os
import re
import shlex
import subprocess

import pytest

from harness import command_lines, shells
from harness.command_lines import EVERYWHERE, PROGRAMS, TOOLS
from harness.environment import ROOT, build_folder, program
from harness.process import Process
from harness.servers import PASSWORD


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    program(build="release")
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build_folder("release"), "--prefix", folder)
    return folder


def manual(prefix, name):
    return (prefix / f"share/man/man1/{name}.1").read_text().replace("\\-", "-")


def options_in(text):
    return set(
        re.findall(r"(?<![\w-])(?:--[a-z][a-z-]*|-[A-Za-z?](?![\w-]))", re.sub(r"\\f.", " ", text))
    )


def tags_of(page):
    return "\n".join(re.findall(r"^\.T[PQ].*\n(.*)", page, re.M))


def test_every_page_is_installed_and_renders(prefix):
    pages = sorted((prefix / "share/man").glob("man?/*"))
    assert sorted(page.name for page in pages) == sorted(os.listdir(ROOT / "man"))
    for page in pages:
        shown = run("groff", "-man", "-t", "-ww", "-Tutf8", "-P-cbou", page)
        assert not shown.stderr and page.stem in shown.stdout, page


def test_the_manual_and_the_help_have_each_command_with_its_options(prefix):
    page = manual(prefix, "cdclake")
    synopsis, described = page.split(".SH SYNOPSIS")[1].split(".SH DESCRIPTION")
    forms = {}
    for name, rest in re.findall(r"^\.B cdclake ([a-z-]+)\n(.*?)^\.br", synopsis, re.M | re.S):
        forms.setdefault(name, set()).update(options_in(rest))
    assert forms == command_lines.commands()

    real = set().union(*forms.values()) | EVERYWHERE
    tags = tags_of(described.split(".SH COMMANDS")[1].split("\n.SH ")[0])
    assert set(forms) <= set(re.findall(r"[a-z-]+", tags))
    assert options_in(tags) <= real <= options_in(described) | EVERYWHERE
    shown = command_lines.ask("cdclake", "--help")
    assert options_in(shown) == real
    assert set(re.findall(r"^  ([a-z][a-z-]*)\s", shown, re.M)) == set(forms)


@pytest.mark.parametrize("tool", TOOLS)
def test_the_manual_and_the_help_have_each_option_of_a_tool(prefix, tool):
    real = command_lines.options(tool)
    shared = real.intersection(*map(command_lines.options, TOOLS))
    page = manual(prefix, tool)
    headed = options_in(tags_of(page.split(".SH OPTIONS")[1].split("\n.SH ")[0]))

    assert real - shared <= headed <= real
    assert shared <= options_in(page + manual(prefix, "cdclake-analyze"))
    shown = options_in(command_lines.ask(tool, "--help"))
    assert {name for name in real - shared if name.startswith("--")} <= shown <= real


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_completes_the_real_commands_options_and_values(prefix, tmp_path, shell):
    folder = tmp_path / "here"
    folder.mkdir()
    (folder / "shop.yaml").touch()
    commands = command_lines.commands()
    checks = re.findall(r"^[a-z][\w-]*", command_lines.ask("cdclake-check", "--list"), re.M)
    screens = command_lines.ask("cdclake-top", "--screen", "none").split("choose ")[1]
    expected = {
        "cdclake ": set(commands),
        "cdclake run sh": {"shop.yaml"},
        "cdclake-check --quiet sh": {"shop.yaml"},
        "cdclake-check --only ": set(checks),
        "cdclake-top --screen ": set(re.split(", | or ", screens.strip())),
        "cdclake-analyze --emit ": {"yaml", "flink-sql"},
        **{f"cdclake {name} --": options | EVERYWHERE for name, options in commands.items()},
        **{f"{tool} --": command_lines.long_options(tool) for tool in TOOLS},
    }
    for line, words in shells.complete(shell, prefix, list(expected), folder).items():
        assert words == expected[line], line


def test_systemd_takes_the_units_and_the_user(prefix, tmp_path):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    assert len(units) == 3
    for unit in units:
        # It looks for programs in fixed folders only.
        text = re.sub("^ExecStart=", f"ExecStart={prefix}/bin/", unit.read_text(), flags=re.M)
        (tmp_path / unit.name.replace("@", "@shop")).write_text(text)
    verdict = run("systemd-analyze", "verify", "--man=no", *tmp_path.iterdir())
    assert "cdclake" not in verdict.stdout + verdict.stderr

    (tmp_path / "etc").mkdir()
    run("systemd-sysusers", "--root", tmp_path, prefix / "lib/sysusers.d/cdclake.conf")
    assert re.match("cdclake:.*:/var/lib/cdclake:", (tmp_path / "etc/passwd").read_text())


def sync_as_a_service(prefix, db, pipeline):
    """By the installed unit's and crontabs' own commands, with /etc/cdclake in another place."""
    folder = pipeline.folder
    (folder / "shop.yaml").write_text(pipeline.file.read_text())
    (folder / "shop.env").write_text(f"CDC_PASSWORD={shlex.quote(PASSWORD)}\n")
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(folder)}

    def run_crontab(name):
        text = (prefix / f"share/doc/cdclake/{name}.cron").read_text()
        line = re.search(r"^(?:[\d*/]+ ){5}cdclake (.*)", text, re.M)[1]
        command = ["sh", "-c", line.replace("/etc/cdclake", str(folder))]
        done = Process(command, folder / "cron", environment, cwd="/").wait()
        assert done.output + done.log == ""

    db.create("t", rows=100)
    run_crontab("service/cdclake")
    pipeline.assert_exact("t")
    run_crontab("monitoring/cdclake-check")

    variables = pipeline.environment | {"PIPELINE": str(folder / "shop.yaml")}
    unit = (prefix / "lib/systemd/system/cdclake@.service").read_text()
    command = re.search("^ExecStart=(.*)", unit, re.M)[1]
    engine = Process(
        ["sh", "-c", f"exec {command}"], folder / "engine", environment | variables, cwd="/"
    )
    pipeline.processes.append(engine)
    db.sql("DELETE FROM t WHERE id > 50")
    pipeline.await_exact(engine, "t")
    engine.stop()


@pytest.mark.parametrize("lake_kind", ["iceberg"])
def test_the_debian_package_holds_it_all_and_syncs(prefix, db, pipeline, tmp_path):
    run("cpack", "--config", build_folder("release") / "CPackConfig.cmake", "-B", tmp_path / "deb")
    (package,) = (tmp_path / "deb").glob("cdclake_*.deb")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    unpacked = tmp_path / "root/usr"
    assert files_under(unpacked) == {
        name.replace("site-functions", "vendor-completions") for name in files_under(prefix)
    }
    examples = unpacked / "share/doc/cdclake/examples"
    assert files_under(examples) == files_under(ROOT / "share/examples")
    listing = run("dpkg-deb", "--contents", package).stdout
    assert all(re.match(r".rw.r-.r-. root/root ", line) for line in listing.splitlines())

    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    libraries = set()
    for name in PROGRAMS:
        path = unpacked / "bin" / name
        assert run(path, "--version").stdout.startswith(f"{name} ")
        dynamic = run("readelf", "--dynamic", path).stdout
        assert "PATH" not in dynamic
        libraries.update(re.findall(r"NEEDED.*\[(.*)\]", dynamic))
    owners = run("dpkg", "--search", *(f"*/{library}" for library in libraries)).stdout
    named = set(re.split(r"[\s,|]+", depends))
    provided = {line.split("/")[-1] for line in owners.splitlines() if line.split(":")[0] in named}
    assert provided == libraries and "tzdata" in named
    sync_as_a_service(unpacked, db, pipeline)


@pytest.mark.slow
@pytest.mark.parametrize("lake_kind", ["paimon"])
def test_a_clone_builds_installs_and_syncs_once_it_is_gone(db, pipeline, tmp_path):
    clone = tmp_path / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    cached = os.environ | {"CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": str(clone)}
    run("cmake", "-B", "build", "-DCDCLAKE_WERROR=ON", cwd=clone, env=cached)
    run("cmake", "--build", "build", "--parallel", "2", cwd=clone, env=cached)
    run("cmake", "--install", "build", "--prefix", tmp_path / "prefix", cwd=clone)
    run("rm", "-rf", clone)
    sync_as_a_service(tmp_path / "prefix", db, pipeline)
