#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <trainspec/fit/handle.hpp>
#include <trainspec/fit/serve.hpp>
#include <trainspec/task/processes.hpp>

// The half of a fit that runs in the launcher.

namespace trainspec {

/// Where and how a fit runs.
struct FitOptions {
    /// A folder that the job can reach too: a path or a URI. It holds one running fit at a time.
    std::string remote_dir;
    Platform platform = on::local;
    /// In place of `fit_job()`. It is kept as it is, but for its arguments.
    std::optional<Job> job = {};
    /// In place of a generated one.
    std::string job_id = {};
    Progress progress = to_standard_error;
};

/// The job of a fit that is given none: this program, on a chief and, for `multi_worker_mirrored`, one worker.
template <Strategy strategy = Strategy::multi_worker_mirrored>
[[nodiscard]] Job fit_job() {
    constexpr bool has_worker = strategy == Strategy::multi_worker_mirrored;
    static_assert(has_worker || strategy == Strategy::mirrored,
                  "[fit-strategy] a fit is multi_worker_mirrored or mirrored; choose one of them");
    const MachineConfig small = machine(detail::default_site.offering_->small_machine.view());
    const Cluster chief = Cluster{}.chief(small);
    return job(
        detail::validate_at(has_worker ? chief.workers(1, small).strategy(strategy) : chief, detail::default_site),
        command(detail::this_program()));
}

namespace detail::fit {

/// Before anything is written, so that a mistake does not replace the assets of a fit that runs.
inline void check_options(const FitOptions& options, const Job& job) {
    if (remote()) throw std::logic_error{"inside a job, call serve_fit and not cloud_fit; test remote() first"};
    const Backend& backend = backend_of(options.platform.name);
    throw_errors(backend.check(job, settings_of(job)));
    if (!options.job_id.empty()) JobRecords{}.refuse_unusable(options.job_id);
    if (!backend.reaches(options.remote_dir)) throw InvalidSpec{fmt::format("[fit-folder] {}", backend.folder_advice)};
}

/// Differs if the job's code does.
inline std::string code_of(const Job& job, const Backend& backend) {
    const Settings settings = settings_of(job);
    if (!uses_project(backend, settings)) return settings.image;
    const workspace::Project project{settings};
    const std::optional<fs::path> program = workspace::own_compiled_program(project.folder() / settings.argv().at(0));
    return program ? sha256_of_file(*program) : JobProject{settings, JobRecords{}, {}}.digest();
}

inline Submitted submit(const FitOptions& options, const Job& given, Strategy strategy, const Json& arguments,
                        const Json& callbacks, const std::function<void(BundleWriter&)>& add_parts) {
    rules::folder(options.remote_dir);
    const std::string remote_dir =
        is_uri(options.remote_dir) ? options.remote_dir : fs::absolute(options.remote_dir).native();
    const Backend& backend = backend_of(options.platform.name);
    Job job = given.with(args("--remote_dir", remote_dir, "--distribution_strategy", to_string(strategy)), no_output());
    check_options(options, job);
    // The fit itself tells whose checkpoints are in the folder.
    if (backend.with_folder != nullptr) job = backend.with_folder(job, remote_dir).with(resume());

    std::optional<ScratchFolder> staged;
    BundleWriter assets{!is_on_this_machine(remote_dir) ? staged.emplace().path()
                                                        : mounted_path(remote_dir) / "training_assets"};
    add_parts(assets);
    const std::string id = identity_of(assets.parts(), arguments, callbacks);
    assets.commit({{"id", id}, {"code", code_of(job, backend)}, {"arguments", arguments}, {"callbacks", callbacks}});
    if (staged) {
        const std::unique_ptr<ObjectStore> store = open_store(remote_dir, {options.progress});
        const std::string folder = (ObjectPath::of(remote_dir) / "training_assets/").uri();
        for (const Json& part : assets.parts()) store->upload_all(staged->path() / text_at(part, "/file"), folder);
        open_store(remote_dir, {nullptr})->upload_all(staged->path() / manifest_name, folder);
    }

    SubmitOptions how{.monitor = {options.progress}, .id = options.job_id};
    if (!is_uri(remote_dir)) how.excluded = {remote_dir};
    return {JobHandle::open(Driver{backend}.submit(job, how).record.id), remote_dir, id, options.progress};
}

template <Strategy strategy, class Model, class Data, class Arguments, class... Callbacks>
FitHandle<Model> start([[maybe_unused]] const Model& model, [[maybe_unused]] const Data& training,
                       [[maybe_unused]] const Data* validation, [[maybe_unused]] const Arguments& arguments,
                       const FitOptions& options, [[maybe_unused]] const Callbacks&... callbacks) {
    Json typed;
    Json described;
    std::function<void(BundleWriter&)> add_parts;
    if constexpr (types_suit<Model, Data, Arguments, Callbacks...>()) {
        typed = args_to_json(arguments);
        described = std::vector<Json>{Json(describe_callback(callbacks))...};
        add_parts = [&](BundleWriter& assets) {
            assets.add("model", model);
            assets.add("training", training);
            if (validation != nullptr) assets.add("validation", *validation);
        };
    }
    return FitHandle<Model>{
        submit(options, options.job ? *options.job : fit_job<strategy>(), strategy, typed, described, add_parts)};
}

}  // namespace detail::fit

/// Saves the model, its data, its arguments and its callbacks under the remote folder, and submits a job that trains
/// it. That job's program calls `serve_fit`.
template <Strategy strategy = Strategy::multi_worker_mirrored, class Model, class Data, class Arguments,
          class... Callbacks>
[[nodiscard]] FitHandle<Model> cloud_fit(const Model& model, const Data& training, const Arguments& arguments,
                                         const FitOptions& options, const Callbacks&... callbacks) {
    return detail::fit::start<strategy, Model, Data>(model, training, nullptr, arguments, options, callbacks...);
}

/// The same with validation data, whose metrics get the prefix `val_`.
template <Strategy strategy = Strategy::multi_worker_mirrored, class Model, class Data, class Arguments,
          class... Callbacks>
[[nodiscard]] FitHandle<Model> cloud_fit(const Model& model, const Data& training, const Data& validation,
                                         const Arguments& arguments, const FitOptions& options,
                                         const Callbacks&... callbacks) {
    static_assert(Evaluable<Model, Data> || !Portable<Model> || !Trainable<Model, Data, Arguments>,
                  "[fit-type] for validation data, a model needs Metrics evaluate(const Data&)");
    return detail::fit::start<strategy, Model, Data>(model, training, &validation, arguments, options, callbacks...);
}

}  // namespace trainspec
