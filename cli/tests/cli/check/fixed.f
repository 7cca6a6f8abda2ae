C Fixed form. The comment before each directive has its verdict, and a part of what is said of it.
      SUBROUTINE SQUARE(N, A, S)
      REAL A(N)
C safe
C$OMP PARALLELDO
C$OMP+ PRIVATE(T)
      DO 10 I = 1, N
        T = A(I)
        A(I) = T * T
   10 CONTINUE
C race: share `s`
*$OMP PARALLEL DO
      DO 20 I = 1, N
        S = S + A(I)
   20 CONTINUE
      END
