#pragma once

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstddef>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/engine/inquiry.hpp>
#include <trainspec/engine/survey.hpp>
#include <trainspec/platform/kubernetes/logs.hpp>
#include <trainspec/platform/kubernetes/node_labels.hpp>
#include <trainspec/platform/kubernetes/render.hpp>
#include <trainspec/platform/kubernetes/resources.hpp>

namespace trainspec::detail::kubernetes {

/// Asks a cluster about a job's manifests.
class Inquirer {
public:
    explicit Inquirer(const Inquiry& inquiry) : inquiry_{inquiry} {}

    void run() const {
        if (!find_program("kubectl")) throw_unreachable(ToolError{"kubectl is not on the PATH"});
        with_retries(
            inquiry_.monitor,
            [this] {
                kubectl_.output_of({"get", "--raw=/api"}, "cannot reach the cluster");
            },
            brief_retries);
        const Settings settings = with_placeholders_replaced(inquiry_.settings, "job");
        Json attached;
        for (std::size_t i = 0; i != settings.attach.size(); ++i) attached[attachment_key(i)] = "";
        const std::string base = base_name(settings.name_or_default(), std::random_device{}());
        const Json list =
            manifests({inquiry_.job.cluster(), settings, base, base, images::image_or_repository(settings)}, attached);
        inquiry_.ask("the manifests", [&] { try_dry_run(list); });
        check_node_labels(inquiry_.job, settings, kubectl_, inquiry_);
        if (inquiry_.is_quick) return;
        inquiry_.ask("your permissions", [&] { check_permissions(); });
        std::set<Reference> references;
        collect(list, references);
        for (const Reference& one : references)
            inquiry_.ask(fmt::format("the {} {}", one.kind, one.name), [&] { look_for(one); });
    }

private:
    /// An object that a pod needs, without which it would wait for ever.
    struct Reference {
        std::string kind;
        std::string name;
        std::string key = {};

        bool operator<(const Reference& other) const {
            return std::tie(kind, name, key) < std::tie(other.kind, other.name, other.key);
        }
    };

    /// The manifests are searched, so that what an overlay has added is found too.
    static void collect(const Json& json, std::set<Reference>& found) {
        for (const auto& member : json.items()) {
            const Json& value = member.value();
            const bool is_optional = value.is_object() && value.value("optional", Json{}) == true;
            if (member.key() == "persistentVolumeClaim")
                found.insert({"persistentvolumeclaim", text_at(value, "/claimName")});
            if (member.key() == "serviceAccountName") found.insert({"serviceaccount", text_at(value, "")});
            if ((member.key() == "secretKeyRef" || member.key() == "secretRef") && !is_optional)
                found.insert({"secret", text_at(value, "/name"), text_at(value, "/key")});
            if (member.key() == "secret" && !is_optional) found.insert({"secret", text_at(value, "/secretName")});
            for (const Json& secret : member.key() == "imagePullSecrets" ? value : Json::array())
                found.insert({"secret", text_at(secret, "/name")});
            if (value.is_structured()) collect(value, found);
        }
        std::erase_if(found, [](const Reference& one) { return one.name.empty(); });
    }

    void try_dry_run(const Json& list) const {
        const ToolResult answer =
            kubectl_.run({"create", "--dry-run=server", "--validate=strict", "--filename=-"}, list.dump());
        if (answer.ok()) return;
        const std::string all = answer.complaint();
        const std::string said = all.substr(0, all.find('\n'));
        if (answer.mentions({"exceeded quota"}))
            return inquiry_.error("online-quota", said,
                                  "wait for the namespace's other jobs, or have its ResourceQuota raised");
        if (answer.mentions({"cannot create resource"}))
            return inquiry_.error("online-permission", said,
                                  "ask the cluster's administrator for a Role that allows it");
        if (answer.mentions({"does not support dry run"})) throw ToolError{said};
        inquiry_.error("online-refused", "Kubernetes would refuse the job: " + said,
                       "check the namespace and any overlay, and that the cluster has JobSet if the job uses it");
    }

    /// Following and stopping a job need more than making it.
    void check_permissions() const {
        std::vector<std::vector<std::string>> needs{
            {"list", "jobs"}, {"list", "pods"}, {"get", "pods", "--subresource=log"}};
        for (const char* verb : {"list", "delete"})
            needs.push_back({verb, inquiry_.settings[option::job_set] ? "jobsets" : "services"});
        if (!inquiry_.settings[option::job_set]) needs.push_back({"delete", "jobs"});
        for (const char* verb : {"list", "delete"}) {
            if (!inquiry_.settings.attach.empty()) needs.push_back({verb, "configmaps"});
        }
        for (std::vector<std::string>& words : needs) {
            const std::string action = fmt::format("{} {}", words[0], words.size() == 2 ? words[1] : "pods/log");
            words.insert(words.begin(), {"auth", "can-i"});
            const ToolResult answer = kubectl_.run(words);
            if (!answer.ok() && !answer.output.starts_with("no")) throw ToolError{answer.complaint()};
            if (!answer.ok())
                inquiry_.error("online-permission", "you may not " + action + " in the job's namespace",
                               "ask the cluster's administrator for a Role that allows it");
        }
    }

    /// Only the keys of a secret are printed.
    void look_for(const Reference& wanted) const {
        const ToolResult answer =
            kubectl_.run({"get", "--output=go-template={{range $key, $_ := .data}} {{$key}} {{end}}",
                          wanted.kind + '/' + wanted.name});
        if (!answer.ok() && !answer.mentions({"NotFound"})) throw ToolError{answer.complaint()};
        if (answer.ok() && (wanted.key.empty() || answer.output.find(' ' + wanted.key + ' ') != std::string::npos))
            return;
        const std::string lack = answer.ok() ? fmt::format("the secret {} has no key {}", wanted.name, wanted.key)
                                             : fmt::format("the namespace has no {} {}", wanted.kind, wanted.name);
        if (wanted.kind == "secret")
            return inquiry_.error("online-secret", lack, "make it with kubectl create secret, or correct the name");
        if (wanted.kind == "serviceaccount")
            return inquiry_.error("online-permission", lack,
                                  "make it with kubectl create serviceaccount, or correct the name");
        inquiry_.error("online-claim", lack, "make the claim, or correct its name");
    }

    const Inquiry& inquiry_;
    Kubectl kubectl_{inquiry_.settings[option::context], inquiry_.settings[option::in_namespace], inquiry_.monitor};
};

inline void inquire(const Inquiry& inquiry) { Inquirer{inquiry}.run(); }

/// Reads `7910m`, `32Gi` or `1e9`; 0 if it is negative or none of Kubernetes' forms.
inline double parse_quantity(std::string_view text) {
    constexpr std::pair<std::string_view, double> units[] = {{"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30},
                                                             {"Ti", 0x1p40}, {"m", 1e-3},    {"k", 1e3},
                                                             {"M", 1e6},     {"G", 1e9},     {"T", 1e12}};
    const auto amount = [](std::string_view digits) { return std::max(read_real(digits).value_or(0), 0.0); };
    for (const auto& [suffix, factor] : units) {
        if (text.ends_with(suffix)) return amount(text.substr(0, text.size() - suffix.size())) * factor;
    }
    return amount(text);
}

inline int parse_count(std::string_view quantity, int most) {
    return static_cast<int>(std::min<double>(parse_quantity(quantity), most));
}

inline bool takes_jobs(const Json& node) {
    const Json taints = node.value("/spec/taints"_json_pointer, Json::array());
    return !node.value("/spec/unschedulable"_json_pointer, false) &&
           std::none_of(taints.begin(), taints.end(), [](const Json& taint) {
               return text_at(taint, "/key").starts_with("node-role.kubernetes.io/");
           });
}

inline int allocatable(const Json& node, Accelerator like) {
    const Json resources = node.value("/status/allocatable"_json_pointer, Json::object());
    return parse_count(resources.value(resource_of(like), ""), most_gpus);
}

/// The labels are those of NVIDIA's feature discovery, of AMD's node labeller and of the clouds' own services.
inline void add_gpus(const Json& node, const Json& labels, Json& row) {
    const int of_amd = allocatable(node, Accelerator::mi300x);
    const int gpus = of_amd != 0 ? of_amd : allocatable(node, Accelerator::gpu);
    if (gpus == 0) return;
    std::string key = of_amd != 0 ? "amd.com/gpu.product-name" : "nvidia.com/gpu.product";
    for (const Offering* offering : listed_sites) {
        if (labels.contains(offering->node_labels.gpu)) key = offering->node_labels.gpu;
    }
    const std::string product = labels.value(key, "");
    const Accelerator kind = recognise_gpu(product);
    if (of_amd != 0 && !catalog::uses_rocm(kind)) return;  // A job would ask for a GPU without a name as NVIDIA's.
    row.update({{"accelerator", to_string(kind)},
                {"accelerator_count", gpus},
                {"gpu_type", product.empty() ? "" : key + '=' + product}});
    if (const double mebibytes = parse_quantity(labels.value("nvidia.com/gpu.memory", "")); mebibytes > 0) {
        row["gpu_memory_gb"] = std::ceil(mebibytes / 1024);
    }
}

inline Json machine_row(const Json& node) {
    const Json labels = node.value("/metadata/labels"_json_pointer, Json::object());
    const std::string instance = labels.value(instance_label, "");
    // To the tenth of a GB, since like machines report a few kilobytes more or less.
    Json row = {
        {"name", instance},
        {"label", instance.empty() ? "" : instance_label + ('=' + instance)},
        {"cpu_cores", parse_count(text_at(node, "/status/allocatable/cpu"), INT_MAX)},
        {"memory_gb", std::floor(parse_quantity(text_at(node, "/status/allocatable/memory")) / 0x1p30 * 10) / 10},
        {"architecture", labels.value(architecture_label, "") == "arm64" ? "arm64" : "x86_64"}};
    add_gpus(node, labels, row);
    return row;
}

inline Site survey(const std::string& context) {
    Survey found;
    for (const Json& node : Kubectl{context}.get({"nodes"})) {
        if (takes_jobs(node)) found.add_node(machine_row(node));
    }
    return found.site();
}

}  // namespace trainspec::detail::kubernetes
