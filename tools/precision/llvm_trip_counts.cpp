// Prints a line of JSON for each loop, with LLVM's exact backedge-taken count: digits if it is a constant, else
// "symbolic" or null. `opt -passes='print<scalar-evolution>'` is slow on a large module, as it prints every value.
// Usage: llvm_trip_counts FILE.ll
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"
using namespace llvm;

static json::Value describe(const SCEV *Count) {
  if (isa<SCEVCouldNotCompute>(Count))
    return nullptr;
  if (auto *Constant = dyn_cast<SCEVConstant>(Count))
    return toString(Constant->getAPInt(), 10, /*Signed=*/false);
  return "symbolic";
}

int main(int argc, char **argv) {
  if (argc != 2)
    return errs() << "usage: llvm_trip_counts FILE.ll\n", 2;
  LLVMContext Context;
  SMDiagnostic Error;
  std::unique_ptr<Module> M = parseIRFile(argv[1], Error, Context);
  if (!M)
    return Error.print(argv[0], errs()), 1;

  TargetLibraryInfoImpl Target(M->getTargetTriple());
  ModuleSlotTracker Slots(M.get(), false);
  for (Function &F : *M) {
    if (F.isDeclaration())
      continue;
    TargetLibraryInfo Library(Target, &F);
    AssumptionCache Assumptions(F);
    DominatorTree Dominators(F);
    LoopInfo Loops(Dominators);
    ScalarEvolution Evolution(F, Library, Assumptions, Dominators, Loops);
    Slots.incorporateFunction(F);
    for (Loop *L : Loops.getLoopsInPreorder()) {
      BasicBlock *Header = L->getHeader();
      std::string Label = Header->hasName() ? Header->getName().str() : itostr(Slots.getLocalSlot(Header));
      json::Value Count = describe(Evolution.getBackedgeTakenCount(L));
      outs() << json::Object{{"function", F.getName()}, {"header", Label}, {"count", Count}} << "\n";
    }
  }
}
