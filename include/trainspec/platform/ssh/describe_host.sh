R"sh(exec 2>/dev/null
set -- $SSH_CONNECTION
echo "home $HOME"; echo "address $3"; echo "name $(uname -n)"; echo "system $(uname -s)"; echo "machine $(uname -m)"
ip -o address | grep -F " $3/" | { read -r _ name _ && echo "interface $name"; }
echo "cores $(nproc)"
read -r _ kilobytes _ </proc/meminfo && echo "memory $kilobytes"
for name in podman docker; do command -v $name >/dev/null && echo "engine $name" && break; done
for name in tar gzip setsid grep find stat cksum; do command -v $name >/dev/null || echo "lacks $name"; done
)sh"
