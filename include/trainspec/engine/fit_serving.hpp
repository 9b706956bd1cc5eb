#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <trainspec/detail/digests.hpp>
#include <trainspec/detail/files.hpp>
#include <trainspec/detail/join.hpp>
#include <trainspec/detail/json.hpp>
#include <trainspec/spec/rules/names.hpp>
#include <trainspec/task/fit_types.hpp>
#include <trainspec/trainer.hpp>

// A folder of parts and a manifest: a fit's assets, its checkpoint or its output. Parts are named by their content and
// the manifest is written last, so a kill at any moment leaves the old bundle or the new one.

namespace trainspec::detail::fit {

inline constexpr const char* bundle_format = "trainspec.fit";
inline constexpr int bundle_version = 1;
inline constexpr const char* manifest_name = "manifest.json";

class BundleWriter {
public:
    explicit BundleWriter(fs::path folder) : folder_{std::move(folder)} { make_folders(folder_); }

    template <Portable Part>
    void add(const std::string& name, const Part& part) {
        const fs::path draft =
            folder_ / (name + std::string{AtomicFile::draft_marker} + std::to_string(std::random_device{}()));
        try {
            std::ofstream out{draft, std::ios::binary};
            if (out) part.save(out);
            out.close();
            if (!out || ::fsync(open_file(draft, O_RDONLY).get()) != 0)
                throw_errno("cannot write ", (folder_ / name).native());
        } catch (...) {
            ::unlink(draft.c_str());
            throw;
        }
        const std::string hash = sha256_of_file(draft);
        const std::string file = name + '-' + hash.substr(0, 16);
        parts_[name] = {{"file", file}, {"size", fs::file_size(draft)}, {"sha256", hash}};
        fs::rename(draft, folder_ / file);
    }

    [[nodiscard]] const Json& parts() const { return parts_; }

    /// Writes the manifest, and then deletes the parts of earlier bundles.
    void commit(Json manifest) const {
        manifest.update({{"format", bundle_format}, {"version", bundle_version}, {"parts", parts_}});
        write_file(folder_ / manifest_name, to_text(manifest));
        for (const fs::directory_entry& entry : fs::directory_iterator{folder_}) {
            const std::string file = entry.path().filename();
            const std::string name = file.substr(0, file.find_first_of("-."));
            const bool is_ours = name == "model" || name == "training" || name == "validation" || name == "manifest";
            const bool is_old_part =
                file.size() == name.size() + 17 && text_at(parts_, ('/' + name + "/file").c_str()) != file;
            if (is_ours && (is_old_part || file.find(AtomicFile::draft_marker) != std::string::npos))
                fs::remove(entry.path());
        }
    }

private:
    fs::path folder_;
    Json parts_ = Json::object();
};

class Bundle {
public:
    /// Throws `FormatError`.
    explicit Bundle(fs::path folder) : folder_{std::move(folder)} {
        try {
            manifest_ = parse_json(read_file(folder_ / manifest_name));
            expect_format(manifest(), bundle_format, bundle_version);
        } catch (const FormatError& error) {
            throw FormatError{(folder_ / manifest_name).native() + ": " + error.what()};
        }
    }

    [[nodiscard]] JsonReader manifest() const { return JsonReader{manifest_}; }
    [[nodiscard]] std::string fit_id() const { return manifest().at("id").as<std::string>(); }
    [[nodiscard]] bool has(const std::string& name) const { return manifest().at("parts").find(name).has_value(); }

    /// No byte reaches the user's code before all have passed the checksum.
    template <Portable Part>
    [[nodiscard]] Part load(const std::string& name) const {
        const JsonReader part = manifest().at("parts").at(name);
        const auto file = part.at("file").as<std::string>();
        if (!rules::is_word(file, "-")) part.at("file").fail("must be a plain name");
        const fs::path path = folder_ / file;
        std::ifstream in{path, std::ios::binary};
        if (!in) throw_errno("cannot read ", path.native());
        if (const auto size = part.at("size").as<std::uint64_t>(); fs::file_size(path) != size) {
            throw FormatError{fmt::format("{} has {} bytes, and its manifest says {}: it is truncated or altered",
                                          path.native(), fs::file_size(path), size)};
        }
        if (sha256_of_file(path) != part.at("sha256").as<std::string>())
            throw FormatError{path.native() + " does not match its checksum: it is altered"};
        return Part::load(in);
    }

private:
    fs::path folder_;
    Json manifest_;
};

/// The hash of all that decides a fit's result. It names the fit, and shows a manifest that was altered.
inline std::string identity_of(const Json& parts, const Json& arguments, const Json& callbacks) {
    return Sha256{}.add(Json{parts, arguments, callbacks}.dump()).hex();
}

}  // namespace trainspec::detail::fit

// The half of a fit that runs in the job.

namespace trainspec {
namespace detail::fit {

template <class Model>
struct LiveCallback {
    std::function<bool(Model&, const Epoch&, const Metrics&)> call;
    std::function<Json()> describe;
};

template <class Callback>
Json describe_callback(const Callback& callback) {
    return {{"name", std::string_view{Callback::name}}, {"state", args_to_json(callback)}};
}

/// Only types that this program was compiled with can be made, so nothing in a bucket is ever run as code.
template <class Model, class... Known>
std::vector<LiveCallback<Model>> restore_callbacks(const JsonReader& manifest) {
    std::vector<LiveCallback<Model>> live;
    for (const JsonReader& entry : manifest.list("callbacks")) {
        const auto name = entry.at("name").as<std::string>();
        const auto try_type = [&]<class Callback>() {
            if (name != Callback::name) return false;
            const auto own = std::make_shared<Callback>(args_from_json<Callback>(entry.at("state").json()));
            live.push_back({[own](Model& model, const Epoch& epoch, const Metrics& metrics) {
                                return own->on_epoch_end(model, epoch, metrics);
                            },
                            [own] { return describe_callback(*own); }});
            return true;
        };
        if (!(try_type.template operator()<Known>() || ...)) {
            throw FormatError{fmt::format("this program has no callback {}; add its type to serve_fit, which has {}",
                                          name, fmt::join(std::vector<std::string_view>{Known::name...}, ", "))};
        }
    }
    return live;
}

/// The word after the flag, or after its `=`. A user's command may have words of its own.
inline std::string flag_value(const std::vector<std::string>& words, const std::string& flag) {
    for (std::size_t i = 0; i != words.size(); ++i) {
        if (words[i] == flag && i + 1 != words.size()) return words[i + 1];
        if (words[i].starts_with(flag + '=')) return words[i].substr(flag.size() + 1);
    }
    throw FormatError{flag + " is missing; cloud_fit gives it to the job"};
}

inline Strategy strategy_named(const std::string& name) {
    for (const Strategy strategy : {Strategy::mirrored, Strategy::multi_worker_mirrored}) {
        if (name == to_string(strategy)) return strategy;
    }
    throw FormatError{"--distribution_strategy is mirrored or multi_worker_mirrored, not " + name};
}

inline void show(const Epoch& epoch, int epochs, const Metrics& metrics) {
    std::string line = fmt::format("epoch {}/{}", epoch.index + 1, epochs);
    for (const auto& [name, value] : metrics) {
        line += fmt::format("  {} {:.4g}", name, value);
        report_metric(name, value, epoch.index + 1);
    }
    static_cast<void>(std::puts(line.c_str()));
    static_cast<void>(std::fflush(stdout));
}

template <class Model, class Data>
void add_validation(Model& model, const Data& data, Metrics& metrics) {
    if constexpr (Evaluable<Model, Data>) {
        for (const auto& [name, value] : Metrics{model.evaluate(data)}) metrics["val_" + name] = value;
    } else {
        throw FormatError{"the fit has validation data, and this program's model cannot evaluate"};
    }
}

/// A checkpoint that other code has saved is not resumed. The chief may replace the checkpoint while a slower rank
/// reads it.
template <class Model>
std::pair<Bundle, Model> load_latest(const fs::path& saved, const Bundle& assets) {
    if (!fs::exists(saved / manifest_name)) return {assets, assets.load<Model>("model")};
    for (;;) {
        const Bundle checkpoint{saved};
        const auto code = assets.manifest().get<std::string>("code", "");
        if (checkpoint.manifest().get("code", code) != code) return {assets, assets.load<Model>("model")};
        try {
            return {checkpoint, checkpoint.load<Model>("model")};
        } catch (const std::runtime_error&) {
            if (Bundle{saved}.manifest().json() == checkpoint.manifest().json()) throw;
        }
    }
}

template <class Model, class Data, class Arguments, class... Callbacks>
void serve(const std::vector<std::string>& words) {
    const fs::path root = trainspec::mounted_path(flag_value(words, "--remote_dir"));
    Epoch epoch{0, this_task(), strategy_named(flag_value(words, "--distribution_strategy"))};
    if (epoch.task.role() > Role::worker) return;
    const Bundle assets{root / "training_assets"};
    const JsonReader asked = assets.manifest();
    const std::string id =
        identity_of(asked.at("parts").json(), asked.at("arguments").json(), asked.at("callbacks").json());
    if (id != assets.fit_id())
        throw FormatError{"the manifest in " + root.native() + " does not match its checksum: it is altered"};
    const auto arguments = args_from_json<Arguments>(asked.at("arguments").json());

    // By the fit's id, so that other assets in the same folder start afresh.
    const fs::path saved = root / "checkpoint" / id.substr(0, 16);
    std::pair<Bundle, Model> loaded = load_latest<Model>(saved, assets);
    const Bundle& start = loaded.first;
    Model& model = loaded.second;
    const std::vector<LiveCallback<Model>> callbacks = restore_callbacks<Model, Callbacks...>(start.manifest());
    Json history = start.manifest().json().value("history", Json::array());
    bool goes_on = start.manifest().get("goes_on", true);
    const auto training = assets.load<Data>("training");
    const std::optional<Data> validation =
        assets.has("validation") ? std::optional<Data>{assets.load<Data>("validation")} : std::nullopt;

    const auto save_to = [&](const fs::path& folder) {
        if (!epoch.task.is_chief()) return;
        Json states = Json::array();
        for (const LiveCallback<Model>& callback : callbacks) states.push_back(callback.describe());
        BundleWriter bundle{folder};
        bundle.add("model", model);
        bundle.commit({{"id", id},
                       {"code", asked.get<std::string>("code", "")},
                       {"history", history},
                       {"callbacks", states},
                       {"goes_on", goes_on}});
    };
    const auto epochs = static_cast<int>(arguments.epochs);
    if (!history.empty() && epoch.task.is_chief())
        static_cast<void>(std::printf("resuming after epoch %zu\n", history.size()));
    for (epoch.index = static_cast<int>(history.size()); goes_on && epoch.index < epochs; ++epoch.index) {
        Metrics metrics = model.train_epoch(training, arguments, epoch);
        if (validation) add_validation(model, *validation, metrics);
        if (epoch.task.is_chief()) show(epoch, epochs, metrics);
        for (const LiveCallback<Model>& callback : callbacks) goes_on = callback.call(model, epoch, metrics) && goes_on;
        Json& row = history.emplace_back(Json::object());
        for (const auto& [name, value] : metrics) row[name] = Codec<double>::to_json(value);
        save_to(saved);
    }
    save_to(root / "output");
}

}  // namespace detail::fit

/// Trains what `cloud_fit` sent, and returns the status for `main` to exit with. It knows `EarlyStopping` and these
/// callbacks, saves after every epoch, and resumes where it is started again.
template <class Model, class Data, class Arguments, class... Callbacks>
[[nodiscard]] int serve_fit([[maybe_unused]] int argc, [[maybe_unused]] const char* const* argv) {
    try {
        if constexpr (detail::fit::types_suit<Model, Data, Arguments, Callbacks...>()) {
            detail::fit::serve<Model, Data, Arguments, Callbacks..., EarlyStopping>({argv, argv + argc});
        }
        return 0;
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "error: %s\n", error.what()));
        return 1;
    }
}

}  // namespace trainspec
