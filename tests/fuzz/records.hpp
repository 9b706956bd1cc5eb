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
    const std::vector<detail::Place> places = detail::read_places(detail::JsonReader{read.job, "job"});
    for (const detail::Attempt& attempt : detail::Route::stored_in(read).attempts)
        expect(attempt.place < places.size(), "an attempt is at one of the job's places");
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
