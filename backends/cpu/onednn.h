#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>

#include <cornu/backends/cpu/pool.h>

/// oneDNN 3 builds a primitive descriptor directly; 2.6 builds it from a `desc`.
#define CORNU_ONEDNN_3 (DNNL_VERSION_MAJOR >= 3)

namespace cornu::internal::cpu::onednn {

using Arguments = std::unordered_map<int, dnnl::memory>;

inline const dnnl::engine& engine() {
  // Never destroyed, because threads' primitives may outlive any static.
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

/// This thread's stream.
inline dnnl::stream& stream() {
  thread_local dnnl::stream instance(engine());
  return instance;
}

/// Every primitive is made with these attributes. With oneDNN's own scratchpad, one that runs on
/// another thread than the one that made it crashes.
inline dnnl::primitive_attr user_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

/// The descriptor of a `Primitive`, from the arguments that 2.6 gives to its `desc`.
template <class Primitive, class... Args>
typename Primitive::primitive_desc describe(const Args&... args) {
#if CORNU_ONEDNN_3
  return {engine(), args..., user_scratchpad()};
#else
  return {typename Primitive::desc(args...), user_scratchpad(), engine()};
#endif
}

/// Memory that the caller owns, as oneDNN takes it.
inline dnnl::memory borrow(const dnnl::memory::desc& layout, const void* data) {
  return {layout, engine(), const_cast<void*>(data)};
}

/// Runs `primitive` to its end, with a scratchpad from the pool. Call it under a ThreadCap.
inline void execute(const dnnl::primitive& primitive, const dnnl::memory::desc& scratchpad,
                    Arguments arguments) {
  const Buffer scratch(scratchpad.get_size());
  if (scratch.size() > 0) arguments[DNNL_ARG_SCRATCHPAD] = borrow(scratchpad, scratch.data());
  primitive.execute(stream(), arguments);
  stream().wait();
}

/// Copies values from one layout to another.
inline void reorder(const dnnl::memory::desc& from_layout, const void* from,
                    const dnnl::memory::desc& to_layout, void* to) {
  const dnnl::reorder::primitive_desc descriptor(engine(), from_layout, engine(), to_layout,
                                                 user_scratchpad());
  execute(dnnl::reorder(descriptor), descriptor.scratchpad_desc(),
          {{DNNL_ARG_FROM, borrow(from_layout, from)}, {DNNL_ARG_TO, borrow(to_layout, to)}});
}

}  // namespace cornu::internal::cpu::onednn
