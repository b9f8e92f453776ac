"""Join a node to a sandbox's API server: containerd, a kubelet, and what gives pods Services and DNS.

It runs only in the box. The sandbox's supervisor runs its programs, and tells of one that dies.
"""

import json
import os
import shlex
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509

from stacks.sandbox import Sandbox, certificates, control
from stacks.sandbox.control import Service
from stacks.sandbox.home import LOOPBACK, Home
from tests.pods import box, image, tools
from tests.support.programs import run
from tests.support.sandbox import Kube

CLUSTER = "test"
BRIDGE, ADDRESS, PODS = "cni0", "10.244.0.1", "10.244.0.0/24"
SERVICES, API_SERVICE = "172.20.0.0/16", "172.20.0.1"
# The emulator answers only to names under localhost, and git never looks such a name up.
AWS_HOST, GIT_HOST = "aws.localhost", "git.example.com"
SOCKET = "/run/containerd/containerd.sock"
CONTROLLERS = (
    "deployment-controller",
    "replicaset-controller",
    "endpointslice-controller",
    "node-lifecycle-controller",
    "root-ca-certificate-publisher-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
)
"""Those that the sandbox's own controller manager leaves out."""

CONTAINERD = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]  # It would write to the machine's /opt.
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image.PAUSE}"
restrict_oom_score_adj = true  # Root may lack the right to lower a score.
disable_apparmor = true  # Its profile would be the whole machine's.
cni = {{bin_dir = "{tools.CNI.prefix}/lib/cni", conf_dir = "/run/node/cni"}}
"""
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": BRIDGE,
            "isDefaultGateway": True,
            "ipam": {"type": "host-local", "subnet": PODS},
        }
    ],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    "cgroupDriver": "cgroupfs",
    "oomScoreAdj": 0,
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    # For `kubectl logs`. The API server has no login for a kubelet, and no pod can reach this address.
    "address": LOOPBACK,
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    # The disk is the machine's, however full, and no image can be pulled again.
    "evictionHard": {"nodefs.available": "100Mi"},
    "imageGCHighThresholdPercent": 100,
}
COREFILE = f"""
. {{
    bind {ADDRESS}
    hosts /dev/null {AWS_HOST} {GIT_HOST} {{
        {ADDRESS} {AWS_HOST} {GIT_HOST}
    }}
    kubernetes cluster.local {{
        kubeconfig %s {CLUSTER}
    }}
}}
"""


class Node:
    def __init__(self, folder):
        assert box.is_inside(), "Outside the box, a node would change the machine."
        self.sandbox = Sandbox(folder)
        self.home = Home(self.sandbox.kubeconfig.parent)
        self.kube = Kube(self.sandbox, CLUSTER)

    @property
    def aws_url(self):
        """As a pod reaches it."""
        return self.sandbox.aws_url.replace(LOOPBACK, AWS_HOST)

    @property
    def git_url(self):
        """As a pod reaches it."""
        return self.sandbox.git_url.replace(LOOPBACK, GIT_HOST)

    def start(self):
        self._start_control_plane()
        _shell(f"ip link add {BRIDGE} type bridge && ip address add {ADDRESS}/24 dev {BRIDGE}")
        _shell(f"ip link set {BRIDGE} up && ip route add {SERVICES} dev {BRIDGE}")
        self._start_containerd()
        self._lead_pods_to_the_sandbox()
        login = f"--kubeconfig={self.sandbox.kubeconfig}"
        alone = (login, "--leader-elect=false", "--secure-port=0")
        volume_plugins = "--flex-volume-plugin-dir=/run/node/volume-plugins"
        self._order(
            "kube-controller-manager", *alone, volume_plugins, f"--controllers={','.join(CONTROLLERS)}"
        )
        self._order("kube-scheduler", *alone)
        self._order(
            "kubelet", login, f"--node-ip={ADDRESS}", "--config", _file("kubelet", json.dumps(KUBELET))
        )
        # With any other maximum it would resize the machine's table of connections.
        self._order(
            "kube-proxy", login, "--proxy-mode=nftables", "--conntrack-max-per-core=0", "--oom-score-adj=0"
        )
        self._order("coredns", "-conf", _file("Corefile", COREFILE % self.sandbox.kubeconfig))
        control.wait_until(self.home, "kubelet", self._takes_pods)

    def add_volume(self, name):
        """A PersistentVolume that is root's and empty, as a new disk is. Returns its folder."""
        folder = Path("/var/lib/volumes", name)
        folder.mkdir(mode=0o755, parents=True)
        here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [box.NAME]}
        spec = {
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
        }
        self.kube.apply(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}
        )
        return folder

    def _start_control_plane(self):
        self.sandbox.up()
        # No service has read the certificates yet.
        names = x509.IPAddress(ip_address(API_SERVICE)), x509.DNSName("kubernetes.default.svc")
        certificates.create(self.home, *names)
        self.sandbox.up(kubernetes=[CLUSTER])

    def _start_containerd(self):
        _file("cni/pods.conflist", json.dumps(NETWORK))
        self._order("containerd", "--config", _file("containerd.toml", CONTAINERD))
        control.wait_until(self.home, "containerd", Path(SOCKET).exists)
        layout = shlex.quote(str(image.LAYOUT))
        _shell(f"tar --create --directory={layout} . | ctr --namespace=k8s.io images import -")

    def _lead_pods_to_the_sandbox(self):
        """Its servers listen on loopback, which is another one in each pod."""
        api = self.home.port(f"kube-apiserver.{CLUSTER}")
        for port in (api, self.home.port("aws"), self.home.port("repositories")):
            listen = f"TCP-LISTEN:{port},bind={ADDRESS},fork,nodelay,backlog=128"
            control.order(
                self.home, Service(f"socat.{port}", ["socat", listen, f"TCP:{LOOPBACK}:{port},nodelay"])
            )
        self.kube.apply(
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
                "addressType": "IPv4",
                "endpoints": [{"addresses": [ADDRESS]}],
                "ports": [{"name": "https", "port": api}],
            }
        )

    def _order(self, program, *arguments):
        control.order(self.home, Service(program, [program, *arguments]))

    def _takes_pods(self):
        """A node has a taint until it is Ready."""
        node = self.kube.get("node", box.NAME)
        return bool(node) and not node["spec"].get("taints")


def _shell(command):
    run("sh", "-c", command, env=os.environ)


def _file(name, text):
    path = Path("/run/node", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
