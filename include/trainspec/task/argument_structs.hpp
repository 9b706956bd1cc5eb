#pragma once

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <type_traits>
#include <utility>

#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/at.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/length.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/string.hpp>
#include <boost/preprocessor/iteration/local.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>

#include <trainspec/spec/message.hpp>
#include <trainspec/task/argument_values.hpp>

// C++20 has no reflection, so a struct's members are counted by what else compiles.

namespace trainspec::detail {

/// Initializes any member of `Whole`, but no base class, so that the members of a base are counted one by one.
template <class Whole, std::size_t position>
struct AnyMember {
    template <class Member>
        requires(!std::is_base_of_v<Member, Whole>)
    operator Member() const&& {
        std::abort();  // It is never called, but Clang warns of a use without a definition.
    }
};

/// True for an aggregate that has at least `count` members.
template <class T, std::size_t count>
constexpr bool takes_initializers() {
    return []<std::size_t... positions>(std::index_sequence<positions...>) {
        return std::is_aggregate_v<T> && requires { T{AnyMember<T, positions>{}...}; };
    }(std::make_index_sequence<count>{});
}

/// True if `T` is larger than these members can make it, in any order and with any padding. The number of pointers to
/// virtual tables is unknown, so a polymorphic class is never too large.
template <class T, class... Members>
constexpr bool is_larger_than() {
    constexpr std::size_t most = (0 + ... + ((sizeof(Members) + alignof(T) - 1) / alignof(T) * alignof(T)));
    return !std::is_polymorphic_v<T> && !std::is_empty_v<T> && sizeof(T) > most;
}

/// `bind` compiles only for a struct of exactly `count` members, with a constructor or without. A structured binding's
/// error cannot be caught and reworded, but compilers print the template argument `Advice` beside it.
template <std::size_t count>
struct Decomposition {
    template <class Advice, class T>
    static void bind(const T& /*value*/) {}
};

}  // namespace trainspec::detail

#define BOOST_PP_LOCAL_MACRO(count)                                                     \
    template <>                                                                         \
    struct trainspec::detail::Decomposition<count> {                                    \
        template <class Advice, class T>                                                \
        static void bind(const T& value) {                                              \
            [[maybe_unused]] const auto& [BOOST_PP_ENUM_PARAMS(count, member)] = value; \
        }                                                                               \
    };
#define BOOST_PP_LOCAL_LIMITS (1, 64)
#include BOOST_PP_LOCAL_ITERATE()

// What the compiler knows, and checks, of a struct of arguments.

namespace trainspec {

/// A struct that BOOST_HANA_ADAPT_STRUCT or BOOST_HANA_DEFINE_STRUCT describes. Its default values are the defaults.
template <class T>
concept ArgumentStruct = boost::hana::Struct<T>::value && std::default_initializable<T>;

/// What `--help` says of a field. List them in the struct: `static constexpr FieldHelp help[] = {{"epochs", "..."}};`
struct FieldHelp {
    std::string_view field;
    std::string_view text;
};

/// How many of the struct's members its description leaves out on purpose. Any more are a compile error.
///
///     template <>
///     inline constexpr int trainspec::members_left_out<Hyperparameters> = 1;
template <class T>
inline constexpr int members_left_out = 0;

namespace detail {

/// A field's name, with those of the structs around it: `optimizer.rate`.
using FieldPath = FixedText<200>;

/// Calls `visit(path, std::type_identity<Member>{})` for each field of `T` and of the structs in it.
template <class T, class Visit>
constexpr void for_each_field_type(Visit& visit, const FieldPath& outer = {}) {
    boost::hana::for_each(boost::hana::accessors<T>(), [&](const auto& accessor) {
        using Member = std::remove_cvref_t<decltype(boost::hana::second(accessor)(std::declval<T&>()))>;
        const std::string_view name = boost::hana::first(accessor).c_str();
        FieldPath path = outer;
        path.append(name.data(), name.size());
        if constexpr (ArgumentStruct<Member>) {
            path.append(".", 1);
            for_each_field_type<Member>(visit, path);
        } else {
            visit(path.view(), std::type_identity<Member>{});
        }
    });
}

/// The error that names the first field whose type cannot be an argument; empty if there is none.
template <class T>
constexpr Message unsupported_field() {
    Message error;
    const auto visit = [&error]<class Member>(std::string_view path, std::type_identity<Member> /*type*/) {
        if (Coded<typename Held<Member>::Type> || error.size != 0) return;
        Writer{error}
            << "[argument-type] the field " << path
            << " cannot be an argument; a field is a bool, a number, a string, a path, an enum or a duration, "
               "a vector or optional of one, or a struct that Hana describes";
    };
    for_each_field_type<T>(visit);
    return error;
}

template <class T>
concept HasHelp = requires { requires std::same_as<std::remove_cvref_t<decltype(T::help[0])>, FieldHelp>; };

template <class T>
constexpr bool help_names_fields() {
    std::size_t matched = 0;
    const auto visit = [&matched](std::string_view path, auto /*type*/) {
        for (const FieldHelp& entry : T::help) matched += entry.field == path ? 1U : 0U;
    };
    for_each_field_type<T>(visit);
    return matched == std::size(T::help);
}

template <class T>
inline constexpr std::size_t described_members = decltype(boost::hana::length(boost::hana::accessors<T>()))::value;

template <class T, std::size_t position>
using DescribedMember = std::remove_cvref_t<decltype(boost::hana::second(
    boost::hana::at_c<position>(boost::hana::accessors<T>()))(std::declval<T&>()))>;

template <class T>
constexpr auto member_positions() {
    if constexpr (ArgumentStruct<T>) {
        return std::make_index_sequence<described_members<T>>{};
    } else {
        return std::index_sequence<>{};
    }
}

constexpr Message missing_member_advice() {
    Message advice;
    Writer{advice} << "[argument-missing] list each member in the Hana description, or count it in members_left_out";
    return advice;
}

// nvcc loses a class value that a template's body gives as a template argument.
using MissingMemberAdvice = decltype(spell<missing_member_advice()>());

/// Stops the build if `T`, or a struct in it, has a member that no flag or file would carry. It recurses by itself, so
/// that the error does not come through ten frames of Hana.
template <class T, std::size_t... positions>
void check_description([[maybe_unused]] const T& value, std::index_sequence<positions...> /*members*/) {
    if constexpr (ArgumentStruct<T>) {
        constexpr std::size_t known = sizeof...(positions) + members_left_out<T>;
        constexpr bool has_undescribed_member =
            takes_initializers<T, known + 1>() ||
            (members_left_out<T> == 0 && is_larger_than<T, DescribedMember<T, positions>...>());
        static_assert(!has_undescribed_member,
                      "[argument-missing] this struct has a member that its Hana description does not list, so no flag "
                      "or file would carry its value; list it, or count it in trainspec::members_left_out");
        // A standard layout has all its members in one class and with one access, as a structured binding demands.
        if constexpr (!has_undescribed_member && !takes_initializers<T, known>() && std::is_standard_layout_v<T>)
            Decomposition<known>::template bind<MissingMemberAdvice>(value);
    }
    (check_description(boost::hana::second(boost::hana::at_c<positions>(boost::hana::accessors<T>()))(value),
                       member_positions<DescribedMember<T, positions>>()),
     ...);
}

}  // namespace detail

}  // namespace trainspec
