"""What the tests of hostile hosts share, here and in the lab."""

NOISE = "echo Welcome; printf 'no newline'; echo 'bash: rbenv: command not found' >&2; printf '\\377{' >&2"


def failure(result):
    (step,) = (step for step in result["steps"] if step["state"] == "failed")
    return step["reason"]
