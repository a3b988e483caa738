#include "project/aclnn_source.h"

#include <algorithm>

#include "project/names.h"
#include "support/text.h"

namespace toprope::project {
namespace {

const char* tensor_type(const ops::OpParamDef& parameter, bool as_array) {
  if (parameter.option == ops::DYNAMIC) return "const aclTensorList*";
  if (!as_array) return "const aclTensor*";
  const ge::DataType type = parameter.types.empty() ? ge::DT_INT64 : parameter.types[0];
  return type == ge::DT_FLOAT  ? "const aclFloatArray*"
         : type == ge::DT_BOOL ? "const aclBoolArray*"
                               : "const aclIntArray*";
}

const char* attribute_type(const ops::OpAttrDef& attribute) {
  constexpr const char* kTypes[][2] = {{"bool", "const aclBoolArray*"},
                                       {"int64_t", "const aclIntArray*"},
                                       {"double", "const aclFloatArray*"},
                                       {"const char*", ""}};
  return kTypes[attribute.kind][attribute.is_list ? 1 : 0];
}

class Writer {
 public:
  Writer(const Definition& definition, const Origin& folder, AclnnSource& source)
      : definition_(definition),
        entry_(fmt::format("{{{}, {}}}", folder.literal(), string_literal(definition.name))),
        header_(source.headers[fmt::format("aclnn_{}.h", snake_case(definition.name))]),
        definitions_(source.definitions) {
    if (!header_.empty())
      fail_at<CompileError>(definition.where, "two folders define the operator {}", definition.name);
  }

  void write() {
    header_ = "#pragma once\n#include \"aclnn/acl_meta.h\"\n";
    definitions_ += "#include \"toprope/aclnn.h\"\n";
    write_planner("", true);
    if (std::ranges::any_of(definition_.inputs, &ops::OpParamDef::is_read)) write_planner("Tensor", false);
    write_function("", "void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream",
                   "return toprope::host::run_operator(__func__, workspace, bytes, executor);");
  }

 private:
  void write_planner(const std::string& variant, bool takes_arrays) {
    const std::vector<std::string> types = aclnn_parameters(definition_, takes_arrays);
    std::string parameters;
    std::string values;
    for (size_t i = 0; i < types.size(); ++i) {
      parameters += fmt::format("{} p{}, ", types[i], i);
      values += fmt::format("toprope::host::Value::of(p{}), ", i);
    }
    write_function(variant + "GetWorkspaceSize", parameters + "uint64_t* bytes, aclOpExecutor** executor",
                   fmt::format("static const toprope::host::Planner planner{{{}, {}, {}}}; "
                               "return toprope::host::plan_operator(__func__, planner, {{{}}}, bytes, executor);",
                               entry_, takes_arrays, string_literal(join(types, ", ")), values));
  }

  void write_function(const std::string& suffix, const std::string& parameters, const std::string& body) {
    const std::string head =
        fmt::format("extern \"C\" TOPROPE_API aclnnStatus aclnn{}{}({})", definition_.name, suffix, parameters);
    header_ += head + ";\n";
    definitions_ += fmt::format("{} {{ {} }}\n", head, body);
  }

  const Definition& definition_;
  std::string entry_;
  std::string& header_;
  std::string& definitions_;
};

}  // namespace

std::vector<std::string> aclnn_parameters(const Definition& definition, bool takes_arrays) {
  std::vector<std::string> types;
  for (const ops::OpParamDef& input : definition.inputs) {
    types.emplace_back(tensor_type(input, takes_arrays && input.is_read));
  }
  for (const ops::OpAttrDef& attribute : definition.attributes) types.emplace_back(attribute_type(attribute));
  for (size_t i = 0; i < definition.outputs.size(); ++i) {
    if (definition.input_behind(i) < 0) types.emplace_back(tensor_type(definition.outputs[i], false));
  }
  return types;
}

AclnnSource aclnn_source(const std::vector<std::string>& folders, const Origin& options) {
  AclnnSource source;
  for (const std::string& path : folders) {
    const Origin folder = options.with_path(path).resolved();
    for (const Definition& definition : read_definitions(folder)) Writer(definition, folder, source).write();
  }
  return source;
}

}  // namespace toprope::project
