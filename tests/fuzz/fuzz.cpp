// libFuzzer's entry point. FUZZ_TARGET names the parser, and scripts/fuzz runs them all.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "answers.hpp"
#include "job_file.hpp"
#include "records.hpp"
#include "replies.hpp"
#include "texts.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    static const auto target =
        std::map<std::string, void (*)(std::string_view)>{
            {"duration", fuzz::duration},     {"host_list", fuzz::host_list}, {"ignore_file", fuzz::ignore_file},
            {"image_name", fuzz::image_name}, {"job_file", fuzz::job_file},   {"launcher", fuzz::launcher},
            {"reports", fuzz::reports},       {"answers", fuzz::answers},     {"aws_config", fuzz::aws_config},
            {"defaults", fuzz::defaults},     {"replies", fuzz::replies},     {"stored", fuzz::stored},
        }
            .at(trainspec::detail::lookup("FUZZ_TARGET").value_or(""));
    target({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
