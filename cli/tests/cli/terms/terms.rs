// As in terms.c.
pub struct Grid {
    cells: Vec<f64>,
    edge: [u32; 16],
}

pub fn shift(to: &mut [f64], from: &[f64]) {
    for i in 1..from.len() {
        to[i - 1] = from[i]; // to[i - 1]
    }
}

pub fn fill(grid: &mut Grid, n: usize) {
    for i in 0..n {
        grid.cells[i] = 1.0; // grid.cells[i]
        grid.edge[i] = 2; // grid.edge[i]
    }
}
