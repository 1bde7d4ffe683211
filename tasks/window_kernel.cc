#include <rung/tasks/window_kernel.h>

#include <rung/codegen/dot.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/integer_primitives.h>
#include <rung/tasks/element_access.h>
#include <rung/tasks/sum_tile.h>

#include <numeric>

namespace rung {

WindowKernel::WindowKernel(const char* name, const ConvolutionSpec& spec, const DeviceInfo& device,
                           const Launch& launch)
    : spec_(spec),
      attr_(spec.attr),
      launch_(launch),
      per_word_(ElementsPerWord(spec.image.type)),
      lanes_(launch.lanes),
      filters_(spec, device.target, launch),
      // A CPU loads from anywhere, so there one program serves all counts of filters.
      alignment_(static_cast<int>(
          std::gcd<int64_t>(filters_.group_filters(), launch.cooperative ? lanes_ : per_word_))),
      k_(name, device.target, launch.group_size),
      image_(k_.Input("image")),
      weights_(k_.Input("weights")),
      bias_(k_.Input("bias")),
      output_(k_.Output("output")) {}

absl::Status WindowKernel::AddTo(Plan& plan, const Expression* epilogue, const TensorDef& output) {
  RUNG_ASSIGN_OR_RETURN(const BufferRef weights, filters_.PlanWeights(plan));
  std::vector<BufferRef> bindings = {BufferRef::Input(0, spec_.image), weights, filters_.PlanBias(plan),
                                     BufferRef::Output(0, output)};
  if (epilogue)
    evaluator_.emplace(k_, *epilogue, Evaluator::Setting{.branches = !launch_.cooperative, .own_inputs = 3},
                       plan, bindings);
  output_type_ = output.type;
  const int64_t invocations = Build();
  return plan.AddStep(k_, std::move(bindings), invocations);
}

WindowKernel::Corner WindowKernel::CornerOf(U32 output_row, U32 output_column) {
  const Divisor down(k_, "output_height", attr_.rows.count);
  const U32 batch = down.Quotient(output_row);
  return {batch * k_.Size("height", spec_.image.shape[1]),
          (output_row - batch * down.value()) * k_.Size("stride_y", attr_.rows.stride) -
              k_.Size("above", attr_.rows.before),
          output_column * k_.Size("stride_x", attr_.columns.stride) - k_.Size("left", attr_.columns.before)};
}

U32 WindowKernel::Padding() {
  return k_.Uniform("padding", spec_.sums_floats() ? 0 : (attr_.input_zero_point & 0xff) * kEachByte);
}

U32 WindowKernel::MultiplyAdd(U32 x, U32 weight, U32 sum) const {
  if (spec_.sums_floats())
    return Bitcast<U32>(MultiplyAddApproximate(Bitcast<F32>(weight), Bitcast<F32>(x), Bitcast<F32>(sum)));
  if (filters_.has_zero_point() && !filters_.needs_input_sums()) {
    const I32 zero_point = weight.kernel().Uniform("weight_zero_point", filters_.zero_point());
    return Bitcast<U32>(DotLess(x, weight, zero_point, Bitcast<I32>(sum)));
  }
  return filters_.uses_dot() ? Bitcast<U32>(Dot(x, weight, Bitcast<I32>(sum))) : sum + x * weight;
}

void WindowKernel::Finish(U32 pixel, U32 line, U32 sum) {
  const U32 column = filters_.ColumnOf(line);
  const U32 bias = LoadWords(bias_, spec_.bias.type, {column, lanes_, alignment_});
  const U32 bits =
      spec_.sums_floats() ? Bitcast<U32>(Canonical(Bitcast<F32>(sum) + Bitcast<F32>(bias))) : sum + bias;
  const Positions at = {pixel * k_.Size("filters", spec_.filters()) + column,
                        lanes_,
                        alignment_,
                        {{spec_.filters(), pixel, column}}};
  StoreResults(output_, output_type_, at, filters_.OverlapOf(line),
               evaluator_ ? evaluator_->Evaluate(at, bits)[0] : bits);
}

}  // namespace rung
