#pragma once

// A survey as the lines of a screen, or as JSON.

#include <string>
#include <string_view>
#include <vector>

#include "cli/output/terminal.hpp"
#include "cli/top/screen.hpp"
#include "cli/top/survey.hpp"

namespace muster::cli {

/// Puts the queues in the order of a column, which is named by its key. Returns false, having done
/// nothing, for any other key.
bool sort_queues(Survey& survey, char key);

/// The sections, each cut so that all fit.
std::vector<Screen::Row> survey_lines(const Survey& survey, char order, ScreenSize size);
std::string survey_json(const Survey& survey);

}  // namespace muster::cli
