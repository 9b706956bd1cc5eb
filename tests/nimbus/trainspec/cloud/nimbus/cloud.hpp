#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <trainspec/cloud/cloud.hpp>
#include <trainspec/cloud/nimbus/schemes.hpp>
#include <trainspec/detail/environment.hpp>

namespace trainspec::detail::nimbus {

/// All of Nimbus is one folder of this machine, with a folder for each bucket.
inline fs::path home() { return lookup("NIMBUS_HOME").value(); }

class Store final : public ObjectStore {
public:
    using ObjectStore::ObjectStore;

    [[nodiscard]] std::optional<Object> find(const ObjectPath& path) const override {
        if (!fs::is_regular_file(file_of(path))) return std::nullopt;
        return Object{path, fs::file_size(file_of(path))};
    }

    [[nodiscard]] std::vector<Object> list(const ObjectPath& folder) const override {
        std::vector<Object> objects;
        if (!fs::is_directory(file_of(folder))) return objects;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator{file_of(folder)}) {
            if (const auto object = find(folder / entry.path().lexically_relative(file_of(folder))))
                objects.push_back(*object);
        }
        return objects;
    }

    [[nodiscard]] Object upload(const fs::path& file, const ObjectPath& target, const Advance& advance) const override {
        make_folders(file_of(target).parent_path());
        write_file(file_of(target), read_file(file));
        advance(fs::file_size(file));
        return {target, fs::file_size(file)};
    }

    void download(const Object& object, const fs::path& file, const Advance& advance) const override {
        write_file(file, read_file(file_of(object.path)));
        advance(object.size);
    }

private:
    static fs::path file_of(const ObjectPath& path) { return home() / path.bucket / path.name; }
};

inline constexpr Cloud cloud{
    .scheme = uri_scheme.name,
    .open_store = [](const Monitor& monitor) -> std::unique_ptr<ObjectStore> {
        return std::make_unique<Store>(monitor);
    },
};
[[gnu::init_priority(101)]] inline const Included included_cloud{cloud};

}  // namespace trainspec::detail::nimbus
