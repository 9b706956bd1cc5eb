// A site written by hand: three of AWS's instance types, in a Kubernetes cluster whose nodes have them.
// `launch render` prints the manifests.

#include <trainspec/main.hpp>
#include <trainspec/spec.hpp>

namespace ts = trainspec;

inline constexpr ts::MachineType instances[] = {
    {.name = "t2.small", .cpu_cores = 1, .memory_gb = 2, .label = "node.kubernetes.io/instance-type=t2.small"},
    {.name = "c4.2xlarge", .cpu_cores = 8, .memory_gb = 15, .label = "node.kubernetes.io/instance-type=c4.2xlarge"},
    {.name = "p2.xlarge",
     .cpu_cores = 4,
     .memory_gb = 61,
     .accelerator = ts::Accelerator::k80,
     .accelerator_count = 1,
     .label = "node.kubernetes.io/instance-type=p2.xlarge"},
};
constexpr ts::Site aws = ts::Site{}.add_machines(instances);

// Workers by name, and parameter servers by what they need.
constexpr ts::MachineConfig trainer = ts::machine("p2.xlarge");
constexpr ts::MachineConfig server = ts::machine({.cpu_cores = 4, .memory_gb = 8});
constexpr auto cluster =
    ts::checked<ts::Cluster{}.chief(trainer).workers(3, trainer).parameter_servers(2, server), aws>;
static_assert(cluster.hardware(ts::Role::parameter_server).machine_type == "c4.2xlarge");

int main(int argc, char** argv) {
    const ts::Job job = ts::job(ts::name("mnist"), cluster, ts::image("example.com/team/trainer:1"));
    return ts::main(argc, argv, ts::profile("aws", ts::on::kubernetes, job));
}
