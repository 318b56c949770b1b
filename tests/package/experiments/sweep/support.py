"""Small sweeps, whose workloads leave a line in `ran` each time that they start."""

from tlbtrap.results import result

HEAD = 'options = "--memory 512M --cpus 1"\nmodels = ["spot", "range:entries=4"]\n'


def workload(name, then="gups --size 16M --updates 5000"):
    return f'{name} = ["sh", "-c", "echo {name} >>ran; {then}"]\n'


def runs(folder):
    return sorted((folder / "ran").read_text().split())


def results(folder):
    return {path.name: result.load(path) for path in folder.glob("[!.]*")}
