//! The `target datalayout` line: sizes and alignments of the primitive types.

use crate::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct PointerLayout {
    address_space: u32,
    width: u32,
    align: u64,
    index_width: u32,
}

/// ABI alignments in bytes, by width in bits, in ascending order.
type Alignments = Vec<(u32, u64)>;

/// What the `target datalayout` line says of sizes, alignments and byte order. The default is LLVM's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    big_endian: bool,
    is_for_windows: bool,
    /// The first is that of address space 0.
    pointers: Vec<PointerLayout>,
    non_integral: Vec<u32>,
    integers: Alignments,
    floats: Alignments,
    vectors: Alignments,
    pub(crate) aggregate_align: u64,
    pub(crate) program_address_space: u32,
    pub(crate) alloca_address_space: u32,
    pub(crate) global_address_space: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            big_endian: false,
            is_for_windows: false,
            pointers: vec![PointerLayout { address_space: 0, width: 64, align: 8, index_width: 64 }],
            non_integral: Vec::new(),
            integers: vec![(8, 1), (16, 2), (32, 4), (64, 4)],
            floats: vec![(16, 2), (32, 4), (64, 8), (128, 16)],
            vectors: vec![(64, 8), (128, 16)],
            aggregate_align: 1,
            program_address_space: 0,
            alloca_address_space: 0,
            global_address_space: 0,
        }
    }
}

impl DataLayout {
    /// The bits in a pointer.
    pub fn pointer_width(&self, address_space: u32) -> u32 {
        self.pointer(address_space).width
    }

    /// The bits in which `getelementptr` computes offsets.
    pub fn index_width(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_width
    }

    /// Whether the most significant byte comes first.
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// Whether symbols are mangled as on 64-bit Windows, where C's `long` has only 32 bits.
    pub fn is_for_windows(&self) -> bool {
        self.is_for_windows
    }

    /// Whether a pointer is more, or less stable, than the integer that it converts to.
    pub fn is_non_integral(&self, address_space: u32) -> bool {
        self.non_integral.contains(&address_space)
    }

    fn pointer(&self, address_space: u32) -> &PointerLayout {
        self.pointers.iter().find(|pointer| pointer.address_space == address_space).unwrap_or(&self.pointers[0])
    }

    /// The bits in a value of this type.
    pub fn width_of(&self, scalar: Scalar) -> u32 {
        match scalar {
            Scalar::Int(width) | Scalar::Float(width) => width,
            Scalar::Ptr(address_space) => self.pointer_width(address_space),
        }
    }

    #[inline(always)]
    pub(crate) fn scalar_align(&self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::Int(width) => {
                let wide_enough = self.integers.iter().find(|&&(listed, _)| listed >= width);
                wide_enough.or(self.integers.last()).map_or(1, |&(_, align)| align)
            }
            Scalar::Float(width) => listed_or_natural(&self.floats, width.into()),
            Scalar::Ptr(address_space) => self.pointer(address_space).align,
        }
    }

    pub(crate) fn vector_align(&self, bits: u64) -> u64 {
        listed_or_natural(&self.vectors, bits)
    }

    /// The sizes and alignments of a common target, for a module that has no layout line. Else the default.
    pub(crate) fn of_triple(triple: &str) -> Self {
        let text = match triple.split('-').next().unwrap_or_default() {
            "x86_64" if triple.ends_with("x32") => "p:32:32-i64:64-i128:128-f80:128",
            "x86_64" | "amd64" => "p270:32:32-p271:32:32-i64:64-i128:128-f80:128",
            "i386" | "i486" | "i586" | "i686" if triple.contains("windows") => "p:32:32-i64:64-i128:128-f80:128",
            "i386" | "i486" | "i586" | "i686" if triple.contains("apple") => "p:32:32-i128:128-f64:32-f80:128",
            "i386" | "i486" | "i586" | "i686" => "p:32:32-i128:128-f64:32-f80:32",
            "aarch64" | "arm64" | "riscv64" | "loongarch64" | "powerpc64le" | "wasm64" | "nvptx64" => "i64:64-i128:128",
            "aarch64_be" | "powerpc64" | "mips64" | "sparcv9" => "E-i64:64-i128:128",
            "s390x" => "E-i64:64-f128:64-v128:64",
            "wasm32" => "p:32:32-i64:64-i128:128",
            "riscv32" | "mipsel" => "p:32:32-i64:64",
            "powerpc" | "mips" => "E-p:32:32-i64:64",
            arch if arch == "arm" || arch.starts_with("armv") || arch.starts_with("thumbv") => "p:32:32-i64:64-v128:64",
            _ => "",
        };
        Self::parse(text).expect("the layouts above are well formed")
    }

    /// Reads a layout string, or returns the part of it that is malformed.
    pub(crate) fn parse(text: &str) -> Result<Self, &str> {
        let mut layout = Self::default();
        for part in text.split('-').filter(|part| !part.is_empty()) {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (kind, rest) = part.split_at(part.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(part.len()));
        let field = |index: usize| rest.split(':').nth(index);
        let number = |index: usize| field(index)?.parse::<u32>().ok().filter(|&number| number < 1 << 24);
        let align = |index: usize| Some(u64::from(number(index)? / 8).max(1)).filter(|bytes| bytes.is_power_of_two());
        match kind {
            "e" | "E" => self.big_endian = kind == "E",
            "m" => self.is_for_windows = rest == ":w",
            "P" => self.program_address_space = number(0)?,
            "A" => self.alloca_address_space = number(0)?,
            "G" => self.global_address_space = number(0)?,
            "a" => self.aggregate_align = align(1)?,
            "i" => set_alignment(&mut self.integers, number(0)?, align(1)?),
            "f" => set_alignment(&mut self.floats, number(0)?, align(1)?),
            "v" => set_alignment(&mut self.vectors, number(0)?, align(1)?),
            "ni" => {
                for address_space in rest.split(':').skip(1) {
                    self.non_integral.push(address_space.parse().ok()?);
                }
            }
            _ if kind.starts_with('p') => {
                let address_space = match field(0)?.split('(').next()? {
                    "" => 0,
                    digits => digits.parse().ok()?,
                };
                let width = number(1).filter(|width| (1..=crate::limits::INTEGER_WIDTH).contains(width))?;
                let index_width = if field(4).is_some() { number(4)? } else { width };
                if !(1..=width).contains(&index_width) {
                    return None;
                }
                let pointer = PointerLayout { address_space, width, align: align(2)?, index_width };
                match self.pointers.iter_mut().find(|old| old.address_space == address_space) {
                    Some(old) => *old = pointer,
                    None => self.pointers.push(pointer),
                }
                // `pu` and `pe` mark unstable pointers and those with state outside their bits.
                if kind != "p" {
                    self.non_integral.push(address_space);
                }
            }
            // Mangling, native widths, and the alignment of the stack and of code bear on no address.
            _ => {}
        }
        Some(())
    }
}

fn set_alignment(table: &mut Alignments, width: u32, align: u64) {
    match table.binary_search_by_key(&width, |&(listed, _)| listed) {
        Ok(index) => table[index].1 = align,
        Err(index) => table.insert(index, (width, align)),
    }
}

fn listed_or_natural(table: &Alignments, bits: u64) -> u64 {
    let listed = table.iter().find(|&&(width, _)| u64::from(width) == bits);
    listed.map_or_else(|| bits.div_ceil(8).next_power_of_two(), |&(_, align)| align)
}
