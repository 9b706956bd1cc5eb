#pragma once

// What trainspec has stored and reads again: site files, and records with their places and attempts.

#include <string_view>
#include <vector>

#include <trainspec/run.hpp>

#include "expect.hpp"

namespace fuzz {

inline void site_file(const nlohmann::json& json) {
    namespace detail = trainspec::detail;
    const nlohmann::json written = detail::write_site_file(detail::read_site_document(json));
    expect(detail::write_site_file(detail::read_site_document(written)) == written, "a site reads back");
}

inline void record(const nlohmann::json& json) {
    namespace detail = trainspec::detail;
    const detail::Record read = detail::read_record(json);
    const std::vector<detail::Candidate> candidates = detail::candidates_in(read);
    for (const detail::Attempt& attempt : detail::route_of(read).attempts)
        expect(attempt.candidate < candidates.size(), "an attempt is at one of the job's candidates");
}

inline void stored(std::string_view text) {
    try {
        const nlohmann::json json = trainspec::detail::parse_json(text);
        json.contains("base") ? site_file(json) : record(json);
    } catch (const trainspec::FormatError&) {
        return;
    } catch (const trainspec::InvalidSpec&) {
        return;
    } catch (const nlohmann::json::exception&) {
        return;
    }
}

}  // namespace fuzz
