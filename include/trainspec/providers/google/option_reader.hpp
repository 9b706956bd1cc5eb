#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include <trainspec/format/job_document.hpp>
#include <trainspec/format/placeholders.hpp>
#include <trainspec/providers/google/rules.hpp>

namespace trainspec::detail {

/// Turns the fields that Google's requests share into job options. A value that breaks a rule is reported at its own
/// place and left out, so that the rest is still checked.
class OptionReader {
public:
    explicit OptionReader(JobDocument& job) : job_{job} {}

    /// Returns false, and reports it, if `check` throws.
    template <class Check>
    bool passes(const std::string& pointer, Check check) {
        return job_.found.passes(job_.document.location(pointer), check);
    }

    /// Reports what a rule for a whole job finds in one value.
    template <class Rule>
    void apply(const std::string& pointer, Rule rule) {
        Problems problems;
        rule(problems);
        for (const Problem& problem : problems) job_.found.add(problem, job_.document.location(pointer));
    }

    template <class Given>
    void add(const Given& option) {
        job_.draft.options.add(option);
    }

    /// The name must have passed `image`.
    void add_image(const std::string& name) { add(Option<option::image>{std::string_view{name}}); }

    void text(const OptionInfo& option, const std::string& pointer) {
        const std::string value = job_.document.text(pointer);
        if (!value.empty()) passes(pointer, [&] { add_checked(job_.draft.options, option, {value}); });
    }

    void duration(const OptionInfo& option, const std::string& pointer) {
        const std::string value = job_.document.text(pointer);
        if (value.empty()) return;
        const double seconds = parse_number<double>(value.substr(0, value.size() - 1)).value_or(0);
        job_.draft.options.start(option.name, static_cast<long long>(std::clamp(std::ceil(seconds), -1e15, 1e15)));
    }

    void labels() {
        if (!job_.document.at("/labels").is_object()) return;
        for (const auto& item : job_.document.at("/labels").items()) {
            const std::string pointer = pointer_to("/labels", item.key());
            Settings one;
            one.labels = {{item.key(), job_.document.text(pointer)}};
            if (passes(pointer, [&] { add(label(runtime(item.key()), runtime(one.labels[0].value))); })) {
                apply(pointer, [&one](Problems& found) { rules::labels_suit_google(one, found); });
            }
        }
    }

    /// The image, or a stand-in if the file has none that can be used.
    [[nodiscard]] std::string image(const std::string& pointer, bool has_gpus) {
        std::string name = job_.document.text(pointer);
        if (name.empty() || !passes(pointer, [&name] { rules::image_reference(name); }))
            return std::string{rules::placeholder_image};
        apply(pointer, [&](Problems& found) { rules::image_suits_google(name, has_gpus, found); });
        return name;
    }

    /// `python3 -m MODULE` and its packages.
    void python_module(const std::string& parent) {
        add(command("python3", "-m",
                    job_.document.at(parent + "/pythonModule").is_string()
                        ? job_.document.at(parent + "/pythonModule").get<std::string>()
                        : ""));
        add(python_packages(job_.document.words(parent + "/packageUris")));
    }

    void check_packages(const std::string& list) {
        for (const std::string& item : job_.document.items(list)) {
            const std::string uri = job_.document.text(item);
            if (!uri.empty() && passes(item, [&uri] { rules::folder(uri); }) && !uri.starts_with("gs://")) {
                job_.found.error("python-packages", job_.document.location(item),
                                 "a package is in Cloud Storage, not at {}; upload it to gs://", shown(uri));
            }
        }
    }

    /// A count that is doubtful is 1, so that the rest of the shape is still checked.
    [[nodiscard]] int count(const std::string& pointer, int absent) const {
        if (!job_.document.has(pointer)) return absent;
        return static_cast<int>(std::clamp(job_.document.number(pointer).value_or(1), -1e9, 1e9));
    }

    [[nodiscard]] Accelerator accelerator(const std::string& pointer) const {
        std::string name = job_.document.text(pointer);
        if (name == "TPU_V2_POD" || name == "TPU_V3_POD") name.resize(6);
        for (const catalog::AcceleratorNames& facts : google::accelerator_names) {
            if (!name.empty() && facts.in_requests == name) return facts.accelerator;
        }
        return Accelerator::none;
    }

    [[nodiscard]] MachineConfig with_disk(const MachineConfig& config, const std::string& disk) {
        if (!job_.document.has(disk)) return config;
        const std::string name = job_.document.text(disk + "/bootDiskType");
        const std::vector<std::string_view> types{std::begin(catalog::disk_type_names) + 1,
                                                  std::end(catalog::disk_type_names)};
        const auto type = std::find(types.begin(), types.end(), name);
        if (!name.empty() && type == types.end()) {
            job_.found.error("disk-type", job_.document.location(disk + "/bootDiskType"),
                             "there is no boot disk type {}{}", shown(name), hint(name, types));
        }
        const int size = job_.document.is_doubtful(disk + "/bootDiskSizeGb") ? 0 : count(disk + "/bootDiskSizeGb", 0);
        return config.boot_disk(
            size == 0 ? offerings::vertex.boot_disks.default_gb : size,
            type == types.end() ? DiskType::automatic : static_cast<DiskType>(type - types.begin() + 1));
    }

private:
    JobDocument& job_;
};

}  // namespace trainspec::detail
