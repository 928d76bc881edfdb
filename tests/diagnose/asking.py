"""Reads what `diagnose -i --json` prints."""


def verdicts(result):
    return {each["cause"]: each["verdict"]["status"] for each in result.json["findings"]}


def confirmed(result):
    return {
        each["cause"]: [
            name for name, said in each["verdict"]["hosts"].items() if said["status"] == "confirmed"
        ]
        for each in result.json["findings"]
        if each["verdict"]["status"] == "confirmed"
    }


def reason(result, cause, node="node1"):
    [finding] = [each for each in result.json["findings"] if each["cause"] == cause]
    return finding["verdict"]["hosts"][node]["reason"]


def advice(result):
    return [(each["host"], each["cause"]) for each in result.json["advice"]]
