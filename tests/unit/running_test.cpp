#include <algorithm>
#include <chrono>
#include <climits>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/json.hpp>
#include <trainspec/kubernetes.hpp>
#include <trainspec/platform/kubernetes/inquiry.hpp>
#include <trainspec/platform/slurm/commands.hpp>
#include <trainspec/run.hpp>

#include "scratch.hpp"
#include "test.hpp"

namespace {

constexpr auto two_nodes = ts::checked<ts::Cluster{}.nodes(2, ts::machine("n1-standard-4"))>;

std::vector<std::string> sorted_log(const ts::JobHandle& job) {
    std::vector<std::string> lines;
    job.logs([&lines](std::string_view replica,
                      std::string_view text) { lines.push_back(std::string{replica}.append(" ").append(text)); },
             true);
    std::sort(lines.begin(), lines.end());
    return lines;
}

TEST_CASE("an ending has a cause that a program can read") {
    test::Scratch scratch;
    scratch.set("TRAINSPEC_STATE_DIR", scratch.folder());
    const auto cause_of = [](const char* script) {
        const ts::JobHandle job = ts::run(
            ts::job(two_nodes, ts::command("sh", "-c", script), ts::timeout(std::chrono::seconds{1})), ts::on::local);
        static_cast<void>(job.wait());
        return ts::JobHandle::open(job.id()).status().cause;
    };
    CHECK(cause_of("exit 0") == ts::Cause::none);
    CHECK(cause_of("exit 3") == ts::Cause::user_code);
    CHECK(cause_of("exec sleep 60") == ts::Cause::time_limit);
}

}  // namespace

TEST_CASE("nodes are a chief and workers of one machine") {
    constexpr ts::MachineConfig box = ts::machine("g2-standard-24");
    CHECK((ts::Cluster{}.nodes(4, box) == ts::Cluster{}.chief(box).workers(3, box)));
    CHECK(ts::Cluster{}.nodes(4, box).nodes(1, box).replicas(ts::Role::worker) == 0);
}

TEST_CASE("nproc_per_node numbers the processes through the nodes") {
    test::Scratch scratch;
    scratch.set("TRAINSPEC_STATE_DIR", scratch.folder());
    const ts::Job job =
        ts::job(two_nodes, ts::nproc_per_node(2), ts::command("sh", "-c", "echo $RANK/$WORLD_SIZE $LOCAL_RANK"));
    CHECK(sorted_log(ts::run(job, ts::on::local, nullptr)) ==
          std::vector<std::string>{"chief-0/0 0/4 0", "chief-0/1 1/4 1", "worker-0/0 2/4 0", "worker-0/1 3/4 1"});
}

TEST_CASE("a job with retries tells its attempt, to a later process too") {
    test::Scratch scratch;
    scratch.set("TRAINSPEC_STATE_DIR", scratch.folder());
    const ts::Job job = ts::job(two_nodes, ts::retries(2), ts::command("sh", "-c", "[ $TRAINSPEC_RESTART_COUNT = 2 ]"));
    const ts::JobHandle handle = ts::run(job, ts::on::local, nullptr);
    CHECK(handle.wait().state == ts::State::succeeded);
    CHECK(ts::JobHandle::open(handle.id()).status().attempt == 3);
    CHECK(ts::run(job.with(ts::retries(1)), ts::on::local, nullptr).wait().state == ts::State::failed);
}

TEST_CASE("a worker that outlasts wait_for_ranks fails the job, and is named") {
    test::Scratch scratch;
    scratch.set("TRAINSPEC_STATE_DIR", scratch.folder());
    const ts::Job job = ts::job(two_nodes, ts::wait_for_ranks(std::chrono::seconds{1}),
                                ts::command("sh", "-c", "[ $RANK = 0 ] || exec sleep 600"));
    const ts::Status outcome = ts::run(job, ts::on::local, nullptr).wait();
    CHECK(outcome.state == ts::State::failed);
    CHECK(outcome.message == test::Has{"worker-0 had to be stopped"});
}

TEST_CASE("a rehearsal says what it lacks") {
    test::Scratch scratch;
    scratch.set("TRAINSPEC_STATE_DIR", scratch.folder());
    scratch.set("PATH", scratch.folder());
    const ts::Job job = ts::job(two_nodes, ts::image("ubuntu"));
    CHECK(test::thrown_by<ts::ToolError>([&] { return ts::rehearse(job, ts::on::kubernetes); }) ==
          test::Has{"install Podman"});
    CHECK(test::thrown_by<ts::InvalidSpec>([&] { return ts::rehearse(job, ts::on::slurm); }) ==
          test::Has{"[rehearsal]"});
}

TEST_CASE("the options for pods are in the manifest, and a later one of the same name replaces") {
    namespace k8s = ts::kubernetes;
    const ts::Job job =
        ts::job(two_nodes, ts::image("i"), k8s::priority_class("high"), k8s::toleration("team"),
                k8s::node_selector("pool", "a"), k8s::annotation("note", "n"), k8s::resource("rdma/hca", 2),
                k8s::host_path("/dev/infiniband", "/dev/ib"), k8s::capability("IPC_LOCK"), k8s::pull_secret("login"))
            .with(k8s::node_selector("pool", "b"));
    const nlohmann::json pod = ts::render::kubernetes(job)["items"][1]["spec"]["template"]["spec"];
    CHECK(pod.at("priorityClassName") == "high");
    CHECK(pod.at("nodeSelector").dump() == R"({"pool":"b"})");
    CHECK(pod.at("tolerations").dump() == R"([{"key":"team","operator":"Exists"}])");
    CHECK(pod.at("containers")[0].at("resources").at("limits").at("rdma/hca") == "2");
    CHECK(ts::render::kubernetes(ts::job_from_json(ts::to_json(job))) == ts::render::kubernetes(job));
    CHECK(ts::to_json(job, ts::on::kubernetes).at("platform") == "kubernetes");
}

TEST_CASE("a Kubernetes quantity is read in each of its forms, and nonsense counts as none") {
    using ts::detail::kubernetes::parse_count;
    CHECK(parse_count("7910m", INT_MAX) == 7);
    CHECK(parse_count("2Ki", INT_MAX) == 2048);
    CHECK(parse_count("1e3", INT_MAX) == 1000);
    CHECK(parse_count("1e300T", INT_MAX) == INT_MAX);
    for (const char* nonsense : {"", "many", "-1", "-1e300", "nan", "inf"}) CHECK(parse_count(nonsense, INT_MAX) == 0);
}

TEST_CASE("a Slurm node with negative figures has nothing to offer") {
    const ts::detail::slurm::Fields node{"CPUTot=-4 RealMemory=-2147483648 MemSpecLimit=1"};
    const nlohmann::json row = ts::detail::slurm::machine_row(node, ts::detail::slurm::Fields{""});
    CHECK(row.at("cpu_cores") == 0);
    CHECK(row.at("memory_gb") <= 0);
}
