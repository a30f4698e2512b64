"""Checks that Template.build of E2B's Python SDK works against `abx serve`. $IMAGE is a private BusyBox."""

import asyncio
import faulthandler
import io
import json
import os
import sys
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import e2b
from e2b import AsyncTemplate, Sandbox, Template
from e2b.api.client.api.tags import get_templates_template_id_tags_tag_assignments as tag_assignments
from e2b.api.client.api.templates import get_templates_template_id_files_hash as upload_link
from e2b.api.client_sync import get_api_client

from harness import equal, eventually, http, raises, reported

CHECKS: list[Callable[[], None]] = []
check = CHECKS.append
CLIENT = get_api_client(e2b.ConnectionConfig())


def busybox() -> Any:
    login = {"username": "cr_temp_user", "password": os.environ["REGISTRY_PASSWORD"]}
    return Template(file_context_path=".").from_image(os.environ["IMAGE"], **login)


def build(template: Any, name: str, **options: Any) -> list[str]:
    """Returns the lines of the build's log."""
    lines: list[str] = []
    Template.build(template, name, on_build_logs=lambda entry: lines.append(entry.message), **options)
    return lines


def output(template: str, command: str) -> str:
    with Sandbox.create(template) as box:
        return str(box.commands.run(command).stdout)


def failure(template: Any, name: str) -> tuple[str | None, str]:
    """Returns the step and the message of a build that fails."""
    started = Template.build_in_background(template, name)
    while (state := Template.get_build_status(started)).status.value == "building":
        time.sleep(0.05)
    assert state.reason, state
    return state.reason.step, state.reason.message


@check
def steps_carry_user_directory_and_variables() -> None:
    template = (
        busybox()
        .set_envs({"ONE": "1", "PATH": "/opt/bin:$PATH"})
        .set_envs({"TWO": "$ONE-$FROM $(id)"})
        .run_cmd('echo "$(id -un) $PWD $TWO ${PATH%%:*}" > first; echo to stderr >&2')
        .set_user("app")
        .set_workdir("/srv")
        .set_workdir("app")
        .run_cmd("id -un > second; sleep 1000 &")
        .run_cmd("id -un > third", user="root")
    )
    assert "to stderr" in build(template, "steps")
    seen = output("steps", 'cat /home/user/first second third; echo "$(id -un) $PWD $FROM $ONE."; stat -c %U .')
    equal(seen, "user /home/user 1-image $(id) /opt/bin\napp\nroot\napp /srv/app image .\napp\n")
    build(Template().from_template("steps").run_cmd('echo "$(id -un) $PWD $ONE" > /code/child'), "child")
    equal(output("child", "cat /code/child second; sudo id -u"), "user /srv/app 1\napp\n0\n")


@check
def files_are_copied() -> None:
    Path("src/deep").mkdir(parents=True)
    for name in ["src/a.txt", "src/deep/b.txt", "src/left.log", "one"]:
        Path(name).write_text(f"{name}\n")
    Path("src/link").symlink_to("deep/b.txt")
    Path(".dockerignore").write_text("**/*.log\n")
    template = (
        busybox()
        .copy("src", "/app")
        .copy("src/*.txt", "texts/")
        .copy("one", "/etc/renamed", user="root", mode=0o600)
        .copy("one", "/app", gzip=False)
    )
    build(template, "files")
    seen = output("files", "cd /app; find . | sort | xargs; cat link ~/texts/a.txt; stat -c '%U %a' /etc/renamed one")
    equal(seen, ". ./a.txt ./deep ./deep/b.txt ./link ./one\nsrc/deep/b.txt\nsrc/a.txt\nroot 600\nuser 644\n")
    Path("one").write_text("changed\n")
    cached = [line for line in build(template, "files") if "COPY" in line and "(cached)" in line]
    equal((len(cached), output("files", "cat /app/one")), (2, "changed\n"))


@check
def steps_are_cached_until_forced() -> None:
    def template(is_forced: bool) -> Any:
        first = busybox().run_cmd("cat /proc/sys/kernel/random/uuid > first")
        return (first.skip_cache() if is_forced else first).run_cmd("cat /proc/sys/kernel/random/uuid > second")

    def results(name: str, is_forced: bool = False, **options: Any) -> list[str]:
        build(template(is_forced), name, **options)
        return output(name, "cat first second").split()

    original = results("cached")
    equal(results("cached-too"), original)
    forced = results("cached", is_forced=True)
    equal((forced[0] == original[0], forced[1] == original[1]), (True, False))
    equal(results("cached"), forced)
    assert not set(results("cached", skip_cache=True)) & set(forced)


@check
def failures_name_their_step() -> None:
    equal(failure(busybox().run_cmd("true").run_cmd("exit 7"), "bad"), ("2", "[2/2] RUN exit 7 failed: exit status 7"))
    equal(failure(busybox().run_cmd("true", user="absent"), "bad")[0], "1")
    equal(failure(Template().from_image(os.environ["IMAGE"] + "-absent"), "bad")[0], "base")
    step, message = failure(busybox().set_start_cmd("echo no port; exit 3", "false"), "bad")
    equal((step, "exit status 3 no port" in message), ("finalize", True))
    with raises(e2b.BuildException):
        build(busybox().run_cmd("false"), "bad")
    with raises(e2b.SandboxException):
        Sandbox.create("bad")


@check
def each_sandbox_runs_the_start_command() -> None:
    serve = "sleep 0.3; echo $WORD > index.html; exec httpd -f -p 8000"
    build(busybox().set_envs({"WORD": "up"}).set_start_cmd(serve, e2b.wait_for_file("index.html")), "web")
    build(Template().from_template("web").run_cmd("test ! -e index.html"), "web-child")
    equal(output("web-child", "cat index.html"), "up\n")
    # A Dockerfile's CMD comes with a wait of 20 s, which ends when the port opens.
    dockerfile = f"FROM {os.environ['IMAGE']}\nENV WORD=docker\nCMD {serve}\n"
    build(Template().from_dockerfile(dockerfile), "web")
    with Sandbox.create("web") as box:
        equal(box.commands.run("wget -qO- 127.0.0.1:8000").stdout, "docker\n")
        snapshot = box.create_snapshot().snapshot_id
    equal(output(snapshot, "wget -qO- 127.0.0.1:8000"), "docker\n")


@check
def tags_choose_a_build() -> None:
    first = Template.build(busybox().run_cmd("echo 1 > version"), "Tagged:v1", tags=["stable"])
    with raises(e2b.SandboxException):
        Sandbox.create("tagged")
    second = Template.build(busybox().run_cmd("echo 2 > version"), "tagged")
    names = ["tagged", "tagged:stable", f"tagged:{first.build_id}"]
    equal([output(name, "cat version") for name in names], ["2\n", "1\n", "1\n"])
    equal(Template.assign_tags("tagged", ["stable"]).build_id, second.build_id)
    history: Any = tag_assignments.sync("tagged", "stable", client=CLIENT)
    equal([str(entry.build_id) for entry in history.data], [second.build_id, first.build_id])
    Template.remove_tags("tagged", ["v1"])
    equal(sorted(tag.tag for tag in Template.get_tags("tagged")), ["default", "stable"])
    equal([Template.exists(name) for name in ["tagged", "tagged:v1", "absent"]], [True, False, False])
    for tags in [["default"], ["a b"], []]:
        with raises(e2b.TemplateException):
            Template.remove_tags("tagged", tags)


@check
def templates_report_their_size_and_limits() -> None:
    template = busybox().run_cmd("head -c 20971520 /dev/urandom > big")
    build(template, "sized", cpu_count=1, memory_mb=256)
    with Sandbox.create("sized") as box:
        equal((box.get_info().cpu_count, box.get_info().memory_mb), (1, 256))
    info = Template.get_info("sized")
    assert info.default_build and 21 <= (info.default_build.disk_size_mb or 0) <= 25, info
    equal((info.default_build.cpu_count, info.default_build.memory_mb, info.spawn_count), (1, 256, 1))
    assert any("cpuCount is 4096" in line for line in build(template, "sized", cpu_count=4096))
    equal([found.tags for found in Template.list_builds("sized").next_items()], [["default"], []])
    pages = Template.list(limit=1)
    names = []
    while pages.has_next:
        names += [found.template_id for found in pages.next_items()]
    assert {"base", "sized"} <= set(names), names
    equal([Template.delete("sized"), Template.delete("sized")], [True, False])


@check
def a_newer_build_cancels_the_older() -> None:
    slow = Template.build_in_background(busybox().run_cmd("echo began; sleep 1000"), "raced")
    equal(Template.get_build_status(slow).status.value, "building")
    eventually(lambda: "began" in [line.message for line in Template.get_build_status(slow).log_entries], True)
    equal(Sandbox.list().next_items(), [])
    asyncio.run(AsyncTemplate.build(busybox().run_cmd("echo newer > version"), "raced"))
    eventually(lambda: Template.get_build_status(slow).status.value, "error")
    equal(output("raced", "cat version"), "newer\n")


@check
def uploads_need_their_link() -> None:
    Path("file").write_text("safe\n")
    template = busybox().copy("file", "/app/")
    build(template, "uploads")
    [files_hash] = [step["filesHash"] for step in json.loads(Template.to_json(template))["steps"]]
    link: Any = upload_link.sync("uploads", files_hash, client=CLIENT)
    equal(link.present, True)
    expired = f"token={int(time.time()) - 1}.{link.url.rsplit('.', 1)[1]}"
    for url in [link.url[:-1], link.url.replace(files_hash, "0" * 64), link.url.split("token=")[0] + expired]:
        equal(http(url, "PUT", b"x").status, 403)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("file/../../etc/outside"))
    equal(http(link.url, "PUT", archive.getvalue()).status, 200)
    assert "inside the archive" in failure(busybox().skip_cache().copy("file", "/app/"), "uploads")[1]


@check
def base_stands_in_for_the_default_image() -> None:
    template = Template().from_base_image().run_cmd("mkdir /usr/lib/mine", user="root").set_workdir("/code")
    for _ in range(2):
        assert any("stands in" in line for line in build(template, "stand-in"))
    equal(
        output("stand-in", "python3 -c 'print(1)'; pwd; id -un; ls -d /usr/lib/mine"), "1\n/code\nuser\n/usr/lib/mine\n"
    )


@check
def the_mcp_gateway_is_refused() -> None:
    for attempt in [lambda: Sandbox.create("mcp-gateway"), lambda: build(Template().from_template("mcp-gateway"), "m")]:
        try:
            attempt()
        except (e2b.SandboxException, e2b.BuildException) as error:
            assert "501" in str(error), error
        else:
            raise AssertionError("it was not refused")


failed: list[str] = []
for each in CHECKS:
    faulthandler.dump_traceback_later(60)
    with reported(each.__name__, failed):
        each()
sys.exit(1 if failed else 0)
