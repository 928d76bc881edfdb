"""What a run said, by task name."""


def with_status(result, status, node="node1"):
    return {task["name"]: task["message"] for task in result.tasks(node) if task["status"] == status}


def failed(result, node="node1"):
    return with_status(result, "failed", node)


def drifted(result, node="node1"):
    return list(with_status(result, "drifted", node))


def remaining(result):
    """All that keeps a run from status 0."""
    left = {
        (name, task["name"], task["status"], task["message"])
        for name, host in result.json["hosts"].items()
        for task in host["tasks"]
        if task["status"] not in ("ok", "changed", "skipped")
    }
    assert bool(left) == bool(result.status), result
    return sorted(left)


def said(result, node="node1"):
    """All of a node's messages, as one text."""
    return "\n".join(task["message"] for task in result.tasks(node) if task["message"])


def targets(result, node="node1"):
    return list(dict.fromkeys(change["target"] for task in result.tasks(node) for change in task["changes"]))


def faults(result, node="node1"):
    return {cause for task in result.tasks(node) for cause in task["data"].get("faults", ())}
