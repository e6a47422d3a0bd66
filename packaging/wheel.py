"""Pack a tree with bin/ and share/ as a wheel.

python3 packaging/wheel.py TREE VERSION FOLDER
"""

import base64
import csv
import hashlib
import io
import json
import platform
import sys
import zipfile
from pathlib import Path


def main(tree: Path, version: str, folder: Path) -> None:
    # A static binary needs nothing of the system's C library, so the oldest tags of both kinds fit.
    systems = [f"{kind}_{platform.machine()}" for kind in ("manylinux2014", "musllinux_1_1")]
    data, info = f"muster-{version}.data", f"muster-{version}.dist-info"
    summary = json.loads(Path(__file__).with_name("package.json").read_text())["description"]
    facts = {
        "Metadata-Version": "2.1",
        "Name": "muster",
        "Version": version,
        "Summary": summary,
        "License": "MIT",
    }
    tags = "".join(f"Tag: py3-none-{system}\n" for system in systems)
    shared = sorted(path for path in tree.glob("share/**/*") if path.is_file())
    files = {
        f"{data}/scripts/muster": (tree / "bin/muster").read_bytes(),
        **{f"{data}/data/{path.relative_to(tree)}": path.read_bytes() for path in shared},
        f"{info}/METADATA": "".join(f"{field}: {value}\n" for field, value in facts.items()).encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: muster\nRoot-Is-Purelib: false\n{tags}".encode(),
    }
    record = io.StringIO()
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        csv.writer(record).writerow([name, f"sha256={digest}", len(content)])
    files[f"{info}/RECORD"] = f"{record.getvalue()}{info}/RECORD,,\r\n".encode()
    with zipfile.ZipFile(folder / f"muster-{version}-py3-none-{'.'.join(systems)}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
