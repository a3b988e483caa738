#include "project/program.h"

#include "project/aclnn_source.h"
#include "support/text.h"

namespace toprope::project {

jit::Product build_program(const std::vector<std::string>& sources, const Origin& options,
                           const std::vector<std::string>& operators, const jit::Flags& link_flags) {
  const AclnnSource aclnn = aclnn_source(operators, options);
  const std::vector<std::string> objects = make_all(sources.size() + 1, [&](size_t i) {
    if (i == sources.size()) {
      const std::string text = aclnn.definitions +
                               "namespace toprope::host { bool start_program(); }\n"
                               "static const bool started = toprope::host::start_program();\n";
      return cached_object(text, [&] { return jit::Build{compile_generated(text)}; });
    }
    const Origin source = options.with_path(sources[i]).resolved();
    return cached_object(source.words() + join(host_flags(source), "\n") + aclnn.definitions,
                         [&] { return compile_unit(source, aclnn.headers).object; });
  });
  return link(objects, link_flags);
}

}  // namespace toprope::project
