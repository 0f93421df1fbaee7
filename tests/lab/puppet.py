"""Real Puppet, with no server: the agent runs from a catalog that is compiled on its own host."""

from pathlib import Path

MANIFEST = (Path(__file__).parent / "site.pp").read_text()
APPLY = "puppet apply --catalog_cache_terminus=json --color=false /etc/puppet/site.pp"
AGENT = "puppet agent --onetime --no-daemonize --use_cached_catalog --verbose --color=false"

# The agent will not start without a certificate, so each host signs its own.
SET_UP = """\
set -e
name=$(hostname) ssl=/var/lib/puppet/ssl
printf '[main]\\nssldir = %s\\nserver = localhost\\ncertificate_revocation = false\\nreport = false\\n' $ssl > /etc/puppet/puppet.conf
rm -rf /var/cache/puppet/client_data/catalog
mkdir -p $ssl/certs $ssl/private_keys
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=$name -keyout $ssl/private_keys/$name.pem -out $ssl/certs/$name.pem
cp $ssl/certs/$name.pem $ssl/certs/ca.pem
"""


def apply(host, manifest=MANIFEST):
    host.run("sh", SET_UP)
    host.write("/etc/puppet/site.pp", manifest)
    return host.run(APPLY)
