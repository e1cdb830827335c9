#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "interp/tensor.h"
#include "ir/kernel.h"

/// Arrays on disk. A *source* names one: "x.npy", "case.npz" or "model.safetensors:key". The last
/// two formats are *archives*, which hold arrays by name. Every failure is a `UsageError`.
namespace croq::interp {

/// The source of each array, by the name of the parameter or output that it is for.
using ArraySources = std::map<std::string, std::string>;

/// Whether the text is a source, going by the file's ending.
bool is_array_source(const std::string& text);
/// Whether it is the path of an archive, with no key.
bool is_whole_archive(const std::string& text);
/// The source without its key.
std::string path_of_source(const std::string& source);
std::vector<std::string> paths_of(const ArraySources& sources);

/// Where the source has no key, an archive gives its array called `name`, or else its only one.
Tensor read_array(const std::string& source, const std::string& name);

/// Offers each array of an archive under its own name, unless that name has a source already. An
/// offer that nothing takes is no error, so one archive can hold inputs and outputs.
void offer_archive(const std::string& path, ArraySources& sources);
bool is_offer(const std::string& source);
/// The values of options that give these sources: "x=x.npy", or an offered archive's path.
std::vector<std::string> option_values(const ArraySources& sources);

/// The sources, with each offer of one of `names` made definite and all other offers dropped.
/// `what` is such as "parameter of `gemm`", for an archive of which nothing is taken.
ArraySources accept_offers(const ArraySources& sources, const std::vector<std::string>& names,
                           const std::string& what);

/// That for a kernel's parameters. It refuses an archive that seems to hold an input under another
/// name: one with an array that the kernel does not know, while nothing gives an input.
ArraySources sources_for(const ir::Kernel& kernel, const ArraySources& sources,
                         const Scenario& given);

}  // namespace croq::interp
