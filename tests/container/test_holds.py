"""What remedy will not do to a container, and what it says instead."""

import pytest

NPUS = "name: train, devices: [/dev/davinci*]"


def messages(result):
    return " | ".join(task["message"] for task in result.tasks())


def test_a_job_holds_the_change_and_the_rollback_until_disrupt(docker, node, play, remedy):
    job = "docker exec -d train nc -l -p 9000"
    docker.run()
    node.run(job)
    start = docker.identity()
    held = remedy("apply", play(NPUS), "--yes")
    assert (held.status, held.tasks()[0]["status"]) == (3, "held") and "nc -l -p 9000" in held.stdout
    assert docker.identity() == start and "nc -l" in docker.inside("ps")

    assert remedy("apply", play(NPUS), "--disrupt").status == 0
    node.run(job)
    held = remedy("rollback")
    assert held.status == 3 and "nc -l -p 9000" in held.stdout
    docker.inside("test -c /dev/davinci0")
    assert remedy("rollback", "--disrupt").status == 0
    assert docker.identity() == start


def test_somebody_attached_and_a_pause_hold_it(docker, node, play, remedy):
    docker.run("-i", "sh")
    node.spawn("sleep 60 | docker attach train")
    docker.run(name="frozen")
    node.run("docker pause frozen")
    held = remedy("apply", play(NPUS, "name: frozen, shm_size: 1g"))
    assert [task["status"] for task in held.tasks()] == ["held", "held"]
    assert "an attached docker attach" in held.stdout and "frozen is paused" in held.stdout


def test_what_would_be_lost_or_undone_is_held_even_with_disrupt(docker, node, play, remedy):
    node.write(
        "/srv/c.yml", "services:\n  web: {image: 'train:1', container_name: composed, command: sleep 99}\n"
    )
    node.write(
        "/etc/systemd/system/unit.service", "[Service]\nExecStart=/usr/bin/docker run \\\n --name %N img\n"
    )
    node.run("docker-compose -f /srv/c.yml up -d; mknod /dev/gone c 1 5")
    cases = {
        "composed": (None, "compose: /srv/c.yml` with `service: web"),
        "fleeting": ("--rm", "started with --rm"),
        "unit": ("", "restart unit.service"),
        "pod": ("--label io.kubernetes.pod.name=job-0", "the pod default/job-0"),
        "lender": ("", "borrower shares the network of lender"),
        "unplugged": ("--device /dev/gone", "/dev/gone is gone from the node"),
    }
    for name, (options, _) in cases.items():
        if options is not None:
            docker.run(options, name=name)
    docker.run("--network container:lender", name="borrower")
    node.run("rm /dev/gone")
    start = node.sh("docker ps -aq")
    held = remedy("apply", play(*(f"name: {name}, shm_size: 1g" for name in cases)), "--disrupt")
    assert held.status == 3 and {task["status"] for task in held.tasks()} == {"held"}
    assert [reason for _, reason in cases.values() if reason not in held.stdout] == []
    assert node.sh("docker ps -q") == start


def test_an_ambiguous_script_gets_the_edit_printed(docker, node, play, remedy):
    node.write("/opt/doubt.sh", script := "docker run $OPTIONS train:1 sh\n")
    node.write("/opt/app/compose.yaml", "services: {job: {image: 'train:1'}}\n")
    node.write("/opt/app/compose.override.yaml", "services: {job: {shm_size: 1g}}\n")
    held = remedy(
        "apply",
        play("script: /opt/doubt.sh, devices: /dev/davinci0", "compose: /opt/app/compose.yaml, shm_size: 2g"),
    )
    assert "its override file has the last word" in held.stdout
    assert held.status == 3 and held.diffs()[0].endswith("\n+ --device /dev/davinci0\n")
    assert "/opt/doubt.sh:1: $OPTIONS may hold options" in held.stdout
    assert node.read("/opt/doubt.sh").decode() == script


def test_mistakes_stop_before_anything_is_touched(docker, play, remedy):
    docker.run()
    start = docker.inspect()
    for tasks, cause in [
        (["name: train, devices: /dev/nvidia*"], "no device matches /dev/nvidia*"),
        (["name: train, devices: /etc/passwd"], "is not a device"),
        (["name: train, mounts: /opt/none"], "Docker would mount an empty folder"),
        (["name: trian, shm_size: 1g"], "did you mean 'train'"),
        (["name: train, socket: /run/none.sock"], "Docker does not answer"),
        (["name: train, env: {A: b}", "name: train, env: {A: c}"], "different things of the variable A"),
    ]:
        failed = remedy("apply", play(*tasks))
        assert failed.status == 1 and cause in messages(failed), failed
    assert remedy("audit", play(NPUS, become=False)).tasks()[0]["status"] == "undetermined"
    assert docker.inspect() == start


@pytest.mark.slow
def test_a_full_stack_of_layers_is_held(docker, node, play, remedy):
    node.run(
        """docker tag train:1 deep; for n in $(seq 122); do docker create --name layer deep sh
        docker cp /etc/hostname layer:/$n; docker commit layer deep; docker rm layer; done""",
        timeout=280,
    )
    docker.run(image="deep")
    docker.inside("touch /last")
    assert (applied := remedy("apply", play(NPUS))).status == 0, applied
    assert "all the layers that Docker stacks" in remedy("apply", play("name: train, shm_size: 1g")).stdout
