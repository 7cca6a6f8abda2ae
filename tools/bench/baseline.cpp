// The speed baseline: LLVM's DependenceAnalysis on the pairs of depan's default scope, which are the loads and
// stores of one outermost loop, at least one of them a store. It prints only counts, because
// `opt -passes='print<da>'` spends its time printing.
#include "llvm/Analysis/DependenceAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace {

struct Tally {
  uint64_t pairs = 0, independent = 0, confused = 0;

  void add(const Dependence *answer) {
    pairs++;
    independent += !answer;
    confused += answer && answer->isConfused();
  }
};

void testNest(const Loop &nest, DependenceInfo &analysis, Tally &tally) {
  std::vector<Instruction *> accesses;
  for (BasicBlock *block : nest.blocks())
    copy_if(make_pointer_range(*block), std::back_inserter(accesses), IsaPred<LoadInst, StoreInst>);
  for (auto [position, source] : enumerate(accesses))
    for (Instruction *sink : drop_begin(accesses, position))
      if (isa<StoreInst>(source) || isa<StoreInst>(sink))
        tally.add(analysis.depends(source, sink).get());
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    errs() << "usage: baseline FILE.ll\n";
    return 2;
  }
  LLVMContext context;
  SMDiagnostic diagnostic;
  auto module = parseIRFile(argv[1], diagnostic, context);
  if (!module) {
    diagnostic.print("baseline", errs());
    return 1;
  }

  LoopAnalysisManager ofLoops;
  FunctionAnalysisManager ofFunctions;
  CGSCCAnalysisManager ofComponents;
  ModuleAnalysisManager ofModules;
  PassBuilder builder;
  builder.registerLoopAnalyses(ofLoops);
  builder.registerFunctionAnalyses(ofFunctions);
  builder.registerCGSCCAnalyses(ofComponents);
  builder.registerModuleAnalyses(ofModules);
  builder.crossRegisterProxies(ofLoops, ofFunctions, ofComponents, ofModules);

  Tally tally;
  for (Function &function : *module) {
    if (function.isDeclaration())
      continue;
    for (const Loop *nest : ofFunctions.getResult<LoopAnalysis>(function))
      testNest(*nest, ofFunctions.getResult<DependenceAnalysis>(function), tally);
    // Keeping the results of finished functions would count against LLVM's peak memory.
    ofFunctions.clear(function, function.getName());
  }
  outs() << "{\"pairs\": " << tally.pairs << ", \"independent\": " << tally.independent
         << ", \"confused\": " << tally.confused << "}\n";
}
