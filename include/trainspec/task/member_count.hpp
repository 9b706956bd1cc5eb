#pragma once

#include <cstddef>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include <boost/preprocessor/iteration/local.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>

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
