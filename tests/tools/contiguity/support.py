"""What the tests of contiguity share."""

from tlbtrap.contiguity import survey


def sh(vm, script):
    done = vm.run(["sh", "-ec", script])
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def sampled(vm, arguments):
    done = vm.run(["tlbtrap-contiguity", "--output", "/dev/stderr", *arguments.split()])
    assert done.returncode == 0, done.stderr
    return survey.parse(done.stderr.decode())


def coverage(sizes, largest):
    return 100 * sum(sorted(sizes, reverse=True)[:largest]) / sum(sizes)
