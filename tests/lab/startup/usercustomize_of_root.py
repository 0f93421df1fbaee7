"""For root on a host. Ansible sends each module as zipped source, which Python would compile anew for each task."""

import _imp
import marshal
import os
import zipimport

KEPT = "/var/cache/zipped-bytecode"
compile_source = zipimport._compile_source


def compile_once(pathname, source):
    path = f"{KEPT}/{_imp.source_hash(0, source).hex()}"
    if not os.path.exists(path):
        with open(f"{path}.{os.getpid()}", "wb") as file:
            marshal.dump(compile_source(pathname, source), file)
        os.replace(file.name, path)
    with open(path, "rb") as file:
        code = marshal.loads(file.read())
    _imp._fix_co_filename(code, pathname)
    return code


zipimport._compile_source = compile_once
