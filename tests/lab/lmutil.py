"""A stand-in for lmutil, which cannot be had: it prints a report that a test writes, in the real one's form."""

COMMAND = ["/usr/local/bin/lmutil", "lmstat", "-a"]
REPORT = "/shared/lmstat.txt"


def install(host):
    host.run(f"cat > {COMMAND[0]}; chmod 755 {COMMAND[0]}", f"#!/bin/sh\ncat {REPORT}\n")


def feature(name, issued, checkouts=(), server="lic/27000"):
    """`checkouts` has a host and its seats for each."""
    lines = [
        f"    someone {host} /dev/tty (v1.0) ({server} {handle}), start Mon 1/5 9:30"
        + f", {seats} licenses" * (seats > 1)
        for handle, (host, seats) in enumerate(checkouts, start=100)
    ]
    in_use = sum(seats for _, seats in checkouts)
    header = f"Users of {name}:  (Total of {issued} licenses issued;  Total of {in_use} licenses in use)"
    return "\n".join([header, "", f'  "{name}" v1.0, vendor: acme', "  floating license", "", *lines, "", ""])


def report(*features, server="27000@lic"):
    return f"License server status: {server}\n\nlic: license server UP v11.19\n\nFeature usage info:\n\n{''.join(features)}"
