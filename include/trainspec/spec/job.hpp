#pragma once

#include <cstddef>
#include <string_view>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include <trainspec/spec/checked.hpp>
#include <trainspec/spec/compile_error.hpp>
#include <trainspec/spec/entries.hpp>

namespace trainspec {
namespace detail {

/// Counts the arguments of one call by their kind.
struct Census {
    int counts[static_cast<int>(Key::override_mark)]{};
    int seen = 0;
    int first_foreign = 0;  ///< Counted from 1.
    bool unchecked = false;

    template <Key key>
    constexpr void count(boost::hana::basic_type<Option<key>> /*type*/) {
        ++seen, ++counts[static_cast<int>(key)];
    }
    constexpr void count(boost::hana::basic_type<Checked> /*type*/) {
        ++seen, ++counts[static_cast<int>(Key::cluster)];
    }
    constexpr void count(boost::hana::basic_type<Cluster> /*type*/) { ++seen, unchecked = true; }
    template <class Foreign>
    constexpr void count(boost::hana::basic_type<Foreign> /*type*/) {
        ++seen;
        if (first_foreign == 0) first_foreign = seen;
    }

    /// Empty if the arguments make a job or, if not `whole`, a change to one.
    [[nodiscard]] constexpr Message complaint(bool whole) const {
        Message message;
        const Writer out{message};
        int doubled = 0;
        while (!is_repeatable(static_cast<Key>(doubled)) && counts[doubled] < 2) ++doubled;
        if (unchecked) {
            out << "[option-unchecked] a job takes a checked cluster, not a Cluster; pass checked<cluster> or "
                   "validate(cluster)";
        } else if (first_foreign != 0) {
            out << "[option-foreign] argument " << first_foreign
                << " is neither a checked cluster nor a job option; wrap it in one, such as name(...) or command(...)";
        } else if (!is_repeatable(static_cast<Key>(doubled))) {
            out << "[option-doubled] a job takes 1 " << key_names[doubled] << ", not " << counts[doubled]
                << "; keep one";
        } else if (whole && counts[static_cast<int>(Key::cluster)] == 0) {
            out << "[option-missing] a job needs a cluster, and this one has none; add checked<cluster>";
        } else if (whole && counts[static_cast<int>(Key::image)] + counts[static_cast<int>(Key::command)] == 0) {
            out << "[option-missing] a job needs something to run, and this one has nothing; add command(...) or "
                   "image(...)";
        }
        return message;
    }
};

template <bool whole, class... Options>
constexpr auto* option_verdict() {
    namespace hana = boost::hana;
    constexpr Message complaint = hana::unpack(hana::make_basic_tuple(hana::type_c<Options>...), [](auto... types) {
        Census census;
        (census.count(types), ...);
        return census.complaint(whole);
    });
    return verdict<complaint>();
}

struct JobAccess;

}  // namespace detail

/// A checked cluster and what to run on it. Make one with `job`.
class Job {
public:
    [[nodiscard]] const Checked& cluster() const { return cluster_; }

    /// Empty if the job has none.
    [[nodiscard]] std::string_view name() const { return last(detail::Key::name); }

    /// Empty if the job has none.
    [[nodiscard]] std::string_view image() const { return last(detail::Key::image); }

    /// A copy with these options, or this cluster, in place of its own. Variables and labels are replaced by name.
    template <class... Options>
    [[nodiscard]] Job with(const Options&... options) const {
        static_cast<void>(sizeof *detail::option_verdict<false, Options...>());
        Job copy = *this;
        copy.entries_.add(detail::Entries{detail::Key::override_mark});
        (copy.take(options), ...);
        return copy;
    }

private:
    friend struct detail::JobAccess;

    template <class... Options>
    friend Job job(const Options&... options);

    Job() = default;

    void take(const Checked& cluster) { cluster_ = cluster; }

    template <detail::Key key>
    void take(const detail::Option<key>& option) {
        entries_.add(option.entries);
    }

    // Already reported; without this, one mistake would give a second error.
    template <class Foreign>
    void take(const Foreign& /*foreign*/) {}

    [[nodiscard]] std::string_view last(detail::Key key) const {
        std::string_view found;
        entries_.for_each([&](const detail::Entry& entry, std::string_view text) {
            if (entry.key == key) found = text;
        });
        return found;
    }

    Checked cluster_ = detail::Gate::admit(Cluster{}, Site{});
    detail::Entries entries_;
};

/// A job from a checked cluster and options, in any order. It needs a `command` or an `image`, or both.
/// A missing, doubled or foreign option is a compile error.
template <class... Options>
[[nodiscard]] Job job(const Options&... options) {
    static_cast<void>(sizeof *detail::option_verdict<true, Options...>());
    Job result;
    (result.take(options), ...);
    return result;
}

}  // namespace trainspec
