"""Real package sources, made inside a node."""

import base64
import io
import zipfile

INDEX = "http://127.0.0.1:8099/simple"
WHEELS = {
    ("alpha", "1.0"): ["beta>=1", "gamma; extra == 'more'", "nowhere; python_version < '3'"],
    ("alpha", "2.0"): ["beta>=1"],
    ("beta", "1.0"): [],
    ("gamma", "1.0"): [],
}


def _wheel(name, version, requires):
    info = f"{name}-{version}.dist-info"
    head = [f"Name: {name}", f"Version: {version}", "Provides-Extra: more"]
    head += [f"Requires-Dist: {each}" for each in requires]
    files = {
        f"{name}.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *head, ""]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return buffer.getvalue()


def serve_index(node):
    """A package index on the node's loopback, which /etc/pip.conf names."""
    script = [f"printf '[global]\\nindex-url = {INDEX}\\ncompile = no\\n' >/etc/pip.conf"]
    for (name, version), requires in WHEELS.items():
        data = base64.b64encode(_wheel(name, version, requires)).decode()
        folder = f"/srv/index/simple/{name}"
        script.append(f"mkdir -p {folder}; base64 -d <<<{data} >{folder}/{name}-{version}-py3-none-any.whl")
    node.run("\n".join(script))
    _serve(node, "/srv/index", 8099)


def serve_debs(node):
    """An apt repository on the node's loopback, as its only source. Its lists are not fetched yet."""
    node.run(r"""set -e
        mkdir -p /srv/debs; cd /srv/debs
        deb() {
            root=$(mktemp -d); chmod 755 $root; mkdir -p $root/DEBIAN $root/opt $root/etc
            echo $2 >$root/opt/$1; echo x >$root/etc/$1.conf; echo /etc/$1.conf >$root/DEBIAN/conffiles
            printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: lab\n$3Description: x\n" \
                | tee $root/DEBIAN/control
            SOURCE_DATE_EPOCH=1 dpkg-deb -Znone -b $root $1_$2.deb >/dev/null; rm -r $root
            echo Filename: ./$1_$2.deb; echo Size: $(stat -c %s $1_$2.deb)
            echo SHA256: $(sha256sum <$1_$2.deb | cut -c-64); echo
        }
        {
            deb alpha 1.0-1 'Depends: beta\nRecommends: gamma\n'; deb alpha 2.0-1 'Depends: beta\n'
            deb beta 1.0-1 'Provides: letter\n'; deb gamma 1.0-1
        } >Packages
        rm -f /etc/apt/sources.list.d/*
        echo 'deb [trusted=yes] http://127.0.0.1:8098/ ./' >/etc/apt/sources.list
        echo 'Acquire::http::Proxy "DIRECT";' >/etc/apt/apt.conf.d/zz-direct
        """)
    _serve(node, "/srv/debs", 8098)


def serve_rpms(node):
    """Fills the repository of a `redhat` node."""
    node.run(r"""set -e
        cd /srv/rpms
        rpm_() {
            printf "Name: $1\nVersion: $2\nRelease: 1\nSummary: x\nLicense: MIT\nBuildArch: noarch\n$3
                \n%%description\nx\n%%install\nmkdir -p %%{buildroot}/opt; echo $2 >%%{buildroot}/opt/$1
                \n%%files\n/opt/$1\n" >/tmp/spec
            rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' /tmp/spec
        }
        rpm_ alpha 1.0 'Requires: beta'; rpm_ alpha 2.0 'Requires: beta'; rpm_ beta 1.0 'Provides: letter'
        rm -r repodata; createrepo_c -q .
        """)


def _serve(node, folder, port):
    node.spawn(f"exec python3 -B -m http.server -b 127.0.0.1 -d {folder} {port} 2>/dev/null")
    node.run(f"for _ in {{1..300}}; do curl -fs http://127.0.0.1:{port}/ && exit; sleep 0.05; done; exit 1")
