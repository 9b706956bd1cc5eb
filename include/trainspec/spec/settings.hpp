#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/spec/dataset.hpp>
#include <trainspec/spec/image_options.hpp>
#include <trainspec/spec/job.hpp>
#include <trainspec/spec/listed.hpp>
#include <trainspec/spec/options.hpp>

namespace trainspec::detail {

/// For the code that learns a job's options only at run time.
struct JobAccess {
    static const Entries& entries(const Job& job) { return job.entries_; }

    static Job make(const Checked& cluster, const Entries& entries) {
        Job job;
        job.cluster_ = cluster;
        job.entries_ = entries;
        return job;
    }
};

struct GivenOption {
    std::string_view name;
    long long number = 0;
    std::vector<std::string> texts = {};
};

/// Adds an option that is given by its texts. Throws `InvalidSpec` if one is invalid.
inline void add_checked(Entries& entries, const OptionInfo& option, const std::vector<std::string>& texts) {
    for (std::size_t i = 0; i != std::min(texts.size(), std::size(option.checks)); ++i) {
        if (option.checks[i] != nullptr) option.checks[i](texts[i]);
    }
    entries.start(option.name);
    add_arguments(entries, texts);
}

/// The options in order, without the variables and labels that a later `Job::with` replaced. A name that one call
/// gave twice stays twice, for the rules to find.
inline std::vector<GivenOption> given_options(const Job& job) {
    std::vector<GivenOption> options;
    std::size_t earlier = 0;
    const auto replace_earlier = [&](const auto& is_replaced) {
        const auto end = options.begin() + static_cast<std::ptrdiff_t>(earlier);
        const auto kept = std::remove_if(options.begin(), end, is_replaced);
        earlier = static_cast<std::size_t>(kept - options.begin());
        options.erase(kept, end);
    };
    bool is_map = false;
    JobAccess::entries(job).for_each([&](const Entry& entry, std::string_view text) {
        if (entry.option == nullptr) {
            if (std::exchange(is_map, false)) {
                replace_earlier([text, name = options.back().name](const GivenOption& old) {
                    return old.name == name && old.texts[0] == text;
                });
            }
            options.back().texts.emplace_back(text);
        } else if (const std::string_view name = entry.option; name == override_mark) {
            earlier = options.size();
        } else {
            options.push_back({name, entry.number});
            if (earlier == 0) return;
            for_each_option([&](const OptionInfo& option, const OptionGroup& /*group*/) {
                if (option.name != name) return;
                is_map = option.form == Form::map;
                replace_earlier([&option](const GivenOption& old) { return old.name == option.replaces; });
            });
        }
    });
    return options;
}

struct NamedText {
    std::string name;
    std::string value;
};

/// Gives each option's value, in the type that its form calls for: `values[option::timeout]`. Text is empty, and a
/// number is nothing, if the option was not given.
struct OptionValues {
    std::vector<GivenOption> given = {};

    /// The one that counts, of an option that is not repeatable. Null if there is none.
    [[nodiscard]] const GivenOption* last(const OptionInfo& option) const {
        const std::string_view name = option.name;
        const auto found =
            std::find_if(given.rbegin(), given.rend(), [name](const GivenOption& one) { return one.name == name; });
        return found == given.rend() ? nullptr : &*found;
    }

    /// The texts of each time that the option was given.
    [[nodiscard]] std::vector<std::vector<std::string>> rows(const OptionInfo& option) const {
        std::vector<std::vector<std::string>> all;
        for (const GivenOption& one : given) {
            if (one.name == option.name) all.push_back(one.texts);
        }
        return all;
    }

    template <Form form, class Enum>
    [[nodiscard]] auto operator[](const Described<form, Enum>& option) const {
        const GivenOption* const one = last(option);
        if constexpr (form == Form::toggle) {
            return one != nullptr;
        } else if constexpr (form == Form::choice) {
            return static_cast<Enum>(one == nullptr ? option.usual : one->number);
        } else if constexpr (form == Form::number) {
            return one == nullptr ? std::nullopt : std::optional{one->number};
        } else if constexpr (form == Form::seconds) {
            return one == nullptr ? std::nullopt : std::optional{std::chrono::seconds{one->number}};
        } else if constexpr (form == Form::real) {
            return one == nullptr ? std::nullopt : std::optional{std::bit_cast<double>(one->number)};
        } else if constexpr (form == Form::text) {
            return one == nullptr ? std::string{} : one->texts[0];
        } else if constexpr (form == Form::words) {
            return one == nullptr ? std::vector<std::string>{} : one->texts;
        } else if constexpr (form == Form::texts) {
            std::vector<std::string> texts;
            for (auto& row : rows(option)) texts.push_back(std::move(row[0]));
            return texts;
        } else {  // The first two texts of each; `rows` has them all.
            std::vector<NamedText> pairs;
            for (auto& row : rows(option)) pairs.push_back({std::move(row[0]), std::move(row[1])});
            return pairs;
        }
    }
};

struct Dataset {
    std::string name;
    std::string path = {};
    std::string uri = {};
};

/// A later path replaces only the path of its dataset, and a later URI only the URI.
inline std::vector<Dataset> datasets_of(const OptionValues& values) {
    std::vector<Dataset> datasets;
    for (const std::vector<std::string>& texts : values.rows(option::dataset)) {
        const auto same = [&texts](const Dataset& other) {
            return dataset_variable(other.name) == dataset_variable(texts[0]);
        };
        auto found = std::find_if(datasets.begin(), datasets.end(), same);
        if (found == datasets.end()) found = datasets.insert(found, {texts[0]});
        for (auto place = texts.begin() + 1; place != texts.end(); ++place)
            (is_uri(*place) ? found->uri : found->path) = *place;
    }
    return datasets;
}

/// A job's options, unpacked. The members are the options that most code reads, and that a platform may fill in. Any
/// other is read by its description, as in `settings[option::max_cost]`, so a new option adds nothing here.
struct Settings : OptionValues {
    std::string name = (*this)[option::name];
    std::string image = (*this)[option::image];
    std::string region = (*this)[option::region];
    std::string working_dir = (*this)[option::working_dir];
    std::string output_dir = (*this)[option::output_dir];
    std::string repository = (*this)[option::repository];
    std::string base_image = (*this)[option::base_image];
    std::string requirements = (*this)[option::requirements];
    std::vector<std::string> command = (*this)[option::command];
    std::vector<std::string> args = (*this)[option::args];
    std::vector<std::string> cmake = (*this)[option::cmake];
    std::vector<std::string> attach = (*this)[option::attach];
    std::optional<std::chrono::seconds> timeout = (*this)[option::timeout];
    Restart restart = (*this)[option::restart];
    int nproc = static_cast<int>((*this)[option::nproc].value_or(1));
    std::optional<long long> nproc_per_node = (*this)[option::nproc_per_node];
    std::optional<long long> retries = (*this)[option::retries];
    std::vector<NamedText> env = (*this)[option::env];
    std::vector<NamedText> secrets = (*this)[option::secret];
    std::vector<NamedText> labels = (*this)[option::label];
    std::vector<NamedText> overlays = (*this)[option::overlay];
    std::vector<Dataset> datasets = datasets_of(*this);

    /// The command and then the arguments.
    [[nodiscard]] std::vector<std::string> argv() const {
        std::vector<std::string> all = command;
        all.insert(all.end(), args.begin(), args.end());
        return all;
    }

    /// How many processes each replica runs.
    [[nodiscard]] int processes() const { return static_cast<int>(nproc_per_node.value_or(nproc)); }

    /// Whether the job gives the variable a value of its own, in the clear or as a secret.
    [[nodiscard]] bool sets_variable(std::string_view variable) const {
        const auto is_it = [variable](const NamedText& one) { return one.name == variable; };
        return std::any_of(env.begin(), env.end(), is_it) || std::any_of(secrets.begin(), secrets.end(), is_it);
    }

    /// The name for a request that is only printed. It is fixed, so that the output is too.
    [[nodiscard]] std::string name_or_default() const { return name.empty() ? "trainspec-job" : name; }
};

inline Settings settings_of(const Job& job) { return {{given_options(job)}}; }

inline Settings settings_of(const Entries& options) {
    return settings_of(JobAccess::make(CheckedAccess::make(Cluster{}, Site{}), options));
}

}  // namespace trainspec::detail
