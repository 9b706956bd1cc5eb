#pragma once

// The options that have a plain form, by which flags, files and `Settings` handle them all alike.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <trainspec/spec/settings_fields.hpp>

namespace trainspec::detail {

/// An option that is one checked text.
struct TextOption {
    Key key;
    std::string Settings::*field;
    void (*check)(std::string_view);

    /// Throws `InvalidSpec` if the text is invalid.
    [[nodiscard]] Entries entries(std::string_view text) const {
        check(text);
        return one_text(key, text);
    }
};

inline constexpr TextOption text_options[] = {
    {Key::name, &Settings::name, rules::job_name},
    {Key::image, &Settings::image, rules::image_reference},
    {Key::output_dir, &Settings::output_dir, rules::folder},
    {Key::project, &Settings::project, rules::project},
    {Key::region, &Settings::region, rules::region},
    {Key::service_account, &Settings::service_account, rules::service_account},
    {Key::network, &Settings::network, rules::network},
    {Key::encryption_key, &Settings::encryption_key, rules::encryption_key},
    {Key::tensorboard, &Settings::tensorboard, rules::tensorboard},
    {Key::reservation, &Settings::reservation, rules::reservation},
    {Key::base_image, &Settings::base_image, rules::image_reference},
    {Key::requirements, &Settings::requirements, rules::file_path},
    {Key::tensorflow, &Settings::tensorflow, rules::tensorflow_version},
    {Key::working_dir, &Settings::working_dir, rules::file_path},
    {Key::repository, &Settings::repository, rules::image_repository},
    {Key::compiler_image, &Settings::compiler_image, rules::image_reference},
    {Key::cache_image, &Settings::cache_image, rules::image_reference},
    {Key::commit, &Settings::commit, rules::revision},
    {Key::staging, &Settings::staging, rules::folder},
    {Key::partition, &Settings::partition, rules::slurm_word},
    {Key::account, &Settings::account, rules::slurm_word},
    {Key::qos, &Settings::qos, rules::slurm_word},
    {Key::constraint, &Settings::constraint, rules::slurm_word},
    {Key::context, &Settings::context, rules::file_path},
    {Key::in_namespace, &Settings::in_namespace, rules::kubernetes_name},
    {Key::pod_account, &Settings::pod_account, rules::kubernetes_name},
    {Key::queue, &Settings::queue, rules::kubernetes_name},
};

inline const TextOption& text_option(Key key) {
    return *std::find_if(std::begin(text_options), std::end(text_options),
                         [key](const TextOption& row) { return row.key == key; });
}

inline constexpr std::pair<Key, std::optional<long long> Settings::*> number_options[] = {
    {Key::requeues, &Settings::requeues},
    {Key::warning, &Settings::warning},
    {Key::shared_memory, &Settings::shared_memory}};

inline constexpr std::pair<Key, bool Settings::*> switch_options[] = {
    {Key::clean_environment, &Settings::clean_environment}, {Key::job_set, &Settings::job_set}};

/// An option that is a list of any texts.
struct ListOption {
    Key key;
    std::vector<std::string> Settings::*field;

    [[nodiscard]] Entries entries(const std::vector<std::string>& texts) const {
        Entries all{key};
        add_arguments(all, texts);
        return all;
    }
};

inline constexpr ListOption list_options[] = {
    {Key::command, &Settings::command},
    {Key::args, &Settings::args},
    {Key::python_packages, &Settings::python_packages},
    {Key::cmake, &Settings::cmake},
    {Key::packages, &Settings::packages},
    {Key::build_packages, &Settings::build_packages},
    {Key::libraries, &Settings::libraries},
    {Key::files, &Settings::files},
    {Key::attach, &Settings::attach},
};

inline constexpr std::string_view builder_names[] = {"automatic", "docker", "podman", "buildah", "cloud_build"};
inline constexpr std::string_view runtime_names[] = {"apptainer", "pyxis", "none"};

constexpr std::string_view name_of(Key key) { return key_names[static_cast<int>(key)]; }

}  // namespace trainspec::detail
